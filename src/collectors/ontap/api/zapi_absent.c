/* Takes the place of zapi.c in a build without Expat. */
#include "collectors/ontap/api/request.h"

const struct ontap_interface ZAPI_INTERFACE = {
    .api = API_ZAPI,
    .why_absent = "this statspool was built without Expat, which ZAPI needs",
};
