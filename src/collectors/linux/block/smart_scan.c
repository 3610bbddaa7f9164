#include "collectors/linux/block/smart_scan.h"

/* A path may have colons but no comma, and a type the reverse. The result is NULL if the item is
 * bad. */
static json_t *parse_named(const char *item)
{
    const char *colon = strrchr(item, ':');

    if (colon == NULL || colon == item || colon[1] == '\0' || item[strlen(item) - 1] == ',' ||
        memchr(item, ',', (size_t)(colon - item)) != NULL)
        return NULL;
    return json_pack("{s:s+%,s:s}", "name", item[0] == '/' ? "" : "/dev/", item,
                     (size_t)(colon - item), "type", colon + 1);
}

bool smart_scan_check_named(const struct strlist *named, struct error *error)
{
    for (size_t i = 0; i < named->count; i++) {
        json_t *entry = parse_named(named->items[i]);
        if (entry == NULL)
            return fail(
                error,
                "devices has \"%s\"; write a device, a colon and the type for smartctl's -d, "
                "with spaces between drives, as in /dev/sda:cciss,0 /dev/sda:cciss,1",
                named->items[i]);
        json_decref(entry);
    }
    return true;
}

/* The drives of a RAID controller share a path, and differ in a type such as "megaraid,3". */
static bool is_behind_controller(const json_t *entry)
{
    return strchr(json_get_text(entry, "type"), ',') != NULL;
}

static void append(json_t *drives, json_t *entry)
{
    check_alloc(json_array_append_new(drives, entry) == 0 ? drives : NULL);
}

json_t *smart_scan_drives(const json_t *scan, const struct strlist *named)
{
    const json_t *scanned = json_object_get(scan, "devices");
    json_t *drives = check_alloc(json_array());
    struct strlist paths = {0};

    for (size_t i = 0; i < named->count; i++) {
        json_t *entry = parse_named(named->items[i]);
        strlist_add(&paths, json_get_text(entry, "name"));
        append(drives, entry);
    }
    for (size_t i = 0; i < json_array_size(scanned); i++) {
        json_t *entry = json_array_get(scanned, i);
        if (is_behind_controller(entry) || !strlist_has(&paths, json_get_text(entry, "name")))
            append(drives, json_incref(entry));
    }
    strlist_free(&paths);
    return drives;
}

char *smart_scan_name(const json_t *entry)
{
    struct span path = span_of(json_get_text(entry, "name"));
    const char *type = json_get_text(entry, "type");

    if (path.length == 0 || path.data[0] != '/' || type[0] == '\0')
        return NULL;
    span_strip_prefix(&path, "/dev/");
    if (is_behind_controller(entry))
        return xformat("%.*s:%s", SPAN_ARGS(path), type);
    return xstrndup(path.data, path.length);
}
