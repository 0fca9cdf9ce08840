/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the drive's first block from inside the kernel, and logs how long that took. */
#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/module.h>

static int __init first_block_init(void)
{
    struct file *drive = bdev_file_open_by_path("/dev/nvme0n1", BLK_OPEN_READ, NULL, NULL);
    if (IS_ERR(drive))
        return PTR_ERR(drive);

    struct page *page = alloc_page(GFP_KERNEL);
    int error = -ENOMEM;
    if (page) {
        struct bio_vec segment;
        struct bio request;
        bio_init(&request, file_bdev(drive), &segment, 1, REQ_OP_READ);
        __bio_add_page(&request, page, PAGE_SIZE, 0);

        ktime_t start = ktime_get();
        error = submit_bio_wait(&request);
        pr_info("first_block: read in %lld us\n", ktime_us_delta(ktime_get(), start));
        __free_page(page);
    }
    fput(drive);
    return error;
}

module_init(first_block_init);
MODULE_DESCRIPTION("Times one read of the drive");
MODULE_LICENSE("GPL");
