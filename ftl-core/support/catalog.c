/* SPDX-License-Identifier: MIT */
#include "support/catalog.h"

#include "support/fatal.h"

#include <stdalign.h>
#include <string.h>
#include <strings.h>

static struct module_table *table_of(struct settings *settings)
{
    return (void *)settings;
}

static void add_choices(struct catalog *catalog, struct settings *settings,
                        const struct option *option)
{
    for (uint64_t index = 0; option->modules_of && option->choice(index); index++) {
        for (const struct module *const *used = option->modules_of(index); used && *used; used++)
            catalog_add(catalog, settings, *used, 0);
    }
}

void catalog_add(struct catalog *catalog, struct settings *settings, const struct module *module,
                 size_t keys_offset)
{
    struct module_table *table = table_of(settings);
    if (module_find(table, module))
        return;
    if (!keys_offset) {
        keys_offset = catalog->free_offset;
        catalog->free_offset += divide_up(module->keys_size, sizeof(uint64_t)) * sizeof(uint64_t);
    }
    ENSURE(table->count < MAX_MODULES && catalog->free_offset <= catalog->end_offset);
    table->places[table->count++] =
        (struct module_place){module, keys_offset, table->counters_size, false};
    table->counters_size +=
        divide_up(module->counters_size, alignof(max_align_t)) * alignof(max_align_t);

    for (const struct option *option = module->keys; option && option->key; option++) {
        ENSURE(catalog->count < MAX_OPTIONS);
        if (catalog_find(catalog, option->key) ||
            (!option->is_shared && option->offset >= module->keys_size))
            fatal_bug("%s is declared twice, or lies beyond its module's keys_size", option->key);
        catalog->modules[catalog->count] = module;
        catalog->options[catalog->count] = *option;
        catalog->options[catalog->count++].offset += option->is_shared ? 0 : keys_offset;
        add_choices(catalog, settings, option);
    }
}

static void move_up(struct catalog *catalog, size_t from, size_t to)
{
    struct option option = catalog->options[from];
    const struct module *module = catalog->modules[from];
    memmove(&catalog->options[to + 1], &catalog->options[to], (from - to) * sizeof option);
    memmove(&catalog->modules[to + 1], &catalog->modules[to], (from - to) * sizeof module);
    catalog->options[to] = option;
    catalog->modules[to] = module;
}

void catalog_sort(struct catalog *catalog, const char *const *names)
{
    size_t sorted = 0;
    for (; names[sorted]; sorted++) {
        const struct option *option = catalog_find(catalog, names[sorted]);
        if (!option)
            fatal_bug("no module declares the released key %s", names[sorted]);
        move_up(catalog, (size_t)(option - catalog->options), sorted);
    }
    for (; sorted < catalog->count; sorted++) {
        const char *key = catalog->options[sorted].key;
        size_t place = sorted;
        while (place > 0 &&
               strncmp(catalog->options[place - 1].key, key, strcspn(key, ".") + 1) != 0)
            place--;
        move_up(catalog, sorted, place ? place : sorted);
    }
}

static void use(const struct catalog *catalog, struct settings *settings,
                const struct module *module)
{
    module_find(table_of(settings), module)->is_used = true;
    FOR_EACH_KEY (row, catalog) {
        if (!row->modules_of || catalog_module(catalog, row) != module)
            continue;
        for (const struct module *const *used = row->modules_of(option_get(row, settings));
             used && *used; used++)
            use(catalog, settings, *used);
    }
}

void catalog_choose(const struct catalog *catalog, struct settings *settings)
{
    struct module_table *table = table_of(settings);
    for (size_t index = 0; index < table->count; index++)
        table->places[index].is_used = false;
    for (size_t index = 0; index < table->count; index++) {
        if (!table->places[index].module->applies)
            use(catalog, settings, table->places[index].module);
    }
}

const struct option *catalog_find(const struct catalog *catalog, const char *key)
{
    FOR_EACH_KEY (row, catalog) {
        if (strcasecmp(row->key, key) == 0)
            return row;
    }
    return NULL;
}

const char *catalog_why_unused(const struct catalog *catalog, const struct option *option,
                               const struct settings *settings)
{
    const struct module *module = catalog_module(catalog, option);
    if (option->condition && !option->condition->holds(keys_of(settings, module), settings))
        return option->condition->text;
    return settings_use(settings, module) ? NULL : module->applies;
}
