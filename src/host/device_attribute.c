#include "host/device_attribute.h"

#include <unistd.h>

/* sysfs gives at most a page. These files hold one number or serial number. */
enum {
    VALUE_SIZE = 256
};

struct attribute_read {
    ssize_t length; /* of `value`, or -1 */
    char value[VALUE_SIZE];
    const char *path; /* the end of `full_path`, from the root on */
    char full_path[];
};

static void read_value(void *job)
{
    struct attribute_read *request = job;
    int fd = open(request->full_path, O_RDONLY | O_CLOEXEC);

    request->length = fd >= 0 ? read(fd, request->value, sizeof request->value) : -1;
    file_close(&fd);
}

void device_attribute_start(struct device_attribute *attribute, const struct root *root,
                            const char *path)
{
    if (blocking_call_is_stuck(&attribute->read))
        return;
    attribute->stuck = false;

    char *full_path = root_path(root, path);
    const size_t length = strlen(full_path);
    struct attribute_read *request = xcalloc(1, sizeof *request + length + 1);
    memcpy(request->full_path, full_path, length + 1);
    request->path = request->full_path + length - strlen(path);
    free(full_path);
    /* Without a thread, the attribute is left out of this sample. */
    (void)blocking_call_start(&attribute->read, request, read_value, free);
}

enum lookup device_attribute_wait(struct device_attribute *attribute, struct root *root,
                                  int64_t deadline, struct buf *value)
{
    if (attribute->read.thread == NULL)
        return LOOKUP_NONE;
    struct attribute_read *request =
        blocking_call_wait(&attribute->read, attribute->stuck ? 0 : deadline);
    attribute->stuck = request == NULL;
    if (attribute->stuck)
        return LOOKUP_PENDING;
    const bool found = request->length >= 0 && request->length < VALUE_SIZE;
    if (found) {
        value->length = 0;
        buf_add(value, request->value, (size_t)request->length);
        root_copy(root, request->path, buf_span(value));
    }
    free(request);
    return found ? LOOKUP_FOUND : LOOKUP_NONE;
}

void device_attribute_free(struct device_attribute *attribute)
{
    blocking_call_abandon(&attribute->read);
    attribute->stuck = false;
}
