#include "host/device_attribute.h"

#include <unistd.h>

#include "base/io/blocking_call.h"

/* sysfs gives at most a page. These files hold one number or serial number. */
enum {
    VALUE_SIZE = 256
};

struct attribute_read {
    struct blocking_call call;
    ssize_t length; /* of `value`, or -1 */
    char value[VALUE_SIZE];
    const char *path; /* the end of `full_path`, from the root on */
    char full_path[];
};

static void read_value(struct blocking_call *call)
{
    struct attribute_read *request = CONTAINER_OF(call, struct attribute_read, call);
    int fd = open(request->full_path, O_RDONLY | O_CLOEXEC);

    request->length = fd >= 0 ? read(fd, request->value, sizeof request->value) : -1;
    file_close(&fd);
}

void device_attribute_start(struct device_attribute *attribute, const struct root *root,
                            const char *path)
{
    if (attribute->read != NULL && !blocking_call_wait(&attribute->read->call, 0))
        return;
    device_attribute_free(attribute);

    char *full_path = root_path(root, path);
    const size_t length = strlen(full_path);
    struct attribute_read *request = xcalloc(1, sizeof *request + length + 1);
    memcpy(request->full_path, full_path, length + 1);
    request->path = request->full_path + length - strlen(path);
    request->call.run = read_value;
    free(full_path);
    attribute->read = request;
    if (!blocking_call_start(&request->call))
        device_attribute_free(attribute);
}

enum lookup device_attribute_wait(struct device_attribute *attribute, struct root *root,
                                  int64_t deadline, struct buf *value)
{
    const struct attribute_read *request = attribute->read;

    if (request == NULL)
        return LOOKUP_NONE;
    if (!blocking_call_wait(&request->call, attribute->stuck ? 0 : deadline)) {
        attribute->stuck = true;
        return LOOKUP_PENDING;
    }
    const bool found = request->length >= 0 && request->length < VALUE_SIZE;
    if (found) {
        value->length = 0;
        buf_add(value, request->value, (size_t)request->length);
        root_copy(root, request->path, buf_span(value));
    }
    device_attribute_free(attribute);
    return found ? LOOKUP_FOUND : LOOKUP_NONE;
}

void device_attribute_free(struct device_attribute *attribute)
{
    if (attribute->read != NULL)
        blocking_call_free(&attribute->read->call);
    *attribute = (struct device_attribute){0};
}
