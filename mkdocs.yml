# `build/tools/bin/mkdocs build` makes the manual into a site, in build/site. docs/README.md gives
# the order of its pages.
site_name: nvme-ftl
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false # it would come from the network
extra_css: [site.css]
extra_javascript: [site.js]
plugins:
  - search:
      separator: '[\s,=:-]+' # a key such as ftl.spare stays one word
markdown_extensions:
  - toc:
      permalink: "#"
