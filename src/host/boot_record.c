#include "host/boot_record.h"

#define DIRECTORY_MODE 0755
#define RECORD_MODE 0644

bool boot_record_write(const struct root *root, const char *name, const char *text,
                       struct error *error)
{
    if (root->replaying || root->copy_to != NULL)
        return true;
    char *directory = root_path(root, BOOT_RECORDS);
    char *path = xformat("%s/%s", directory, name);
    const bool ok = file_make_directories(directory, DIRECTORY_MODE, error) &&
                    file_replace(path, span_of(text), RECORD_MODE, error);

    free(path);
    free(directory);
    return ok;
}
