/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "qemu/osdep.h"

#include "qemu/xxhash.h"

#include <dirent.h>

#include "host-tree.h"

/* Marks a folder of results. Were those listed, a second run would see the first one's. */
#define RESULTS_MARK ".nvme-ftl-files.json"

static void free_node(void *opaque)
{
    HostNode *node = opaque;

    g_clear_pointer(&node->entries, g_ptr_array_unref);
    g_free(node->path);
    g_free(node);
}

static HostNode *node_at(HostTree *tree, const char *path)
{
    HostNode *node = g_hash_table_lookup(tree->by_path, path);

    if (!node) {
        node = g_new(HostNode, 1);
        *node = (HostNode){.path = g_strdup(path), .number = tree->nodes->len + 1};
        g_ptr_array_add(tree->nodes, node);
        g_hash_table_insert(tree->by_path, node->path, node);
    }
    return node;
}

void host_tree_init(HostTree *tree)
{
    tree->nodes = g_ptr_array_new_with_free_func(free_node);
    tree->by_path = g_hash_table_new(g_str_hash, g_str_equal);
    node_at(tree, "/");
}

void host_tree_destroy(HostTree *tree)
{
    g_hash_table_unref(tree->by_path);
    g_ptr_array_unref(tree->nodes);
}

HostNode *host_tree_node(const HostTree *tree, uint64_t number)
{
    return number - 1 < tree->nodes->len ? g_ptr_array_index(tree->nodes, number - 1) : NULL;
}

static bool is_dots(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

HostNode *host_tree_child(HostTree *tree, const HostNode *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder->path, name, NULL);

    return !*name || strchr(name, '/') || is_dots(name) ? NULL : node_at(tree, path);
}

/* A folder's size and times follow its entries, which have a digest of their own. */
static uint64_t digest_of(const struct stat *status)
{
    uint64_t facts[] = {status->st_mode,        status->st_uid,         status->st_gid,
                        status->st_size,        status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                        status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    size_t count = S_ISDIR(status->st_mode) ? 3 : ARRAY_SIZE(facts);
    uint64_t digest = 0;

    for (size_t i = 0; i < count; i++) {
        digest = XXH64_round(digest, facts[i]);
    }
    return digest | 1;
}

int host_node_status(HostNode *node, struct stat *status)
{
    int error = lstat(node->path, status) == 0 ? 0 : errno;

    node->seen = error ? 2 * (uint64_t)error : digest_of(status);
    return error;
}

bool host_node_is_unchanged(const HostNode *node, int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && digest_of(&status) == node->seen;
}

static int by_bytes(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static bool holds_results(const HostNode *folder, const struct dirent *entry)
{
    g_autofree char *mark = g_build_filename(folder->path, entry->d_name, RESULTS_MARK, NULL);

    return (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && access(mark, F_OK) == 0;
}

int host_node_list(HostTree *tree, HostNode *folder)
{
    g_autofree struct dirent **found = NULL;
    int count = folder->entries ? 0 : scandir(folder->path, &found, NULL, by_bytes);
    uint64_t digest = 0;
    struct stat status;

    if (count < 0 || folder->entries) {
        return count < 0 ? errno : 0;
    }
    folder->entries = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        if (!is_dots(found[i]->d_name) && !holds_results(folder, found[i])) {
            HostNode *node = host_tree_child(tree, folder, found[i]->d_name);

            node->type = found[i]->d_type;
            if (node->type == DT_UNKNOWN && lstat(node->path, &status) == 0) {
                node->type = IFTODT(status.st_mode);
            }
            g_ptr_array_add(folder->entries, node);
            digest = XXH64_round(XXH64_round(digest, node->number), node->type);
        }
        free(found[i]);
    }
    folder->listed = digest | 1;
    return 0;
}

/* Each node is saved as its two digests, and its path with a zero behind it. */
GByteArray *host_tree_save(const HostTree *tree)
{
    GByteArray *saved = g_byte_array_new();

    for (unsigned i = 0; i < tree->nodes->len; i++) {
        const HostNode *node = g_ptr_array_index(tree->nodes, i);
        uint64_t digests[] = {node->seen, node->listed};

        g_byte_array_append(saved, (const uint8_t *)digests, sizeof(digests));
        g_byte_array_append(saved, (const uint8_t *)node->path, strlen(node->path) + 1);
    }
    return saved;
}

bool host_tree_load(HostTree *tree, const uint8_t *saved, size_t size_bytes)
{
    const uint8_t *end = saved + size_bytes;
    uint64_t digests[2];

    host_tree_destroy(tree);
    host_tree_init(tree);
    while (end - saved > (ptrdiff_t)sizeof(digests) && end[-1] == '\0') {
        const char *path = (const char *)saved + sizeof(digests);
        HostNode *node = node_at(tree, path);

        memcpy(digests, saved, sizeof(digests));
        node->seen = digests[0];
        node->listed = digests[1];
        saved += sizeof(digests) + strlen(path) + 1;
    }
    return saved == end;
}

const HostNode *host_tree_find_stale(HostTree *tree)
{
    struct stat status;

    for (unsigned i = 0; i < tree->nodes->len; i++) {
        HostNode *node = g_ptr_array_index(tree->nodes, i);
        const HostNode before = *node;

        if (node->seen) {
            host_node_status(node, &status);
        }
        if ((node->listed && host_node_list(tree, node) != 0) || node->seen != before.seen ||
            node->listed != before.listed) {
            return node;
        }
    }
    return NULL;
}
