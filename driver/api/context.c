#include "api/entry.h"

DEFINE_RETAIN_AND_RELEASE(Context, cl_context, CL_INVALID_CONTEXT)

static void destroy_context(void *handle) {
    cl_context context = handle;
    if (context->is_open) context->operations->close_context(context);
    for (cl_uint index = 0; index < context->device_count; index++) object_drop(context->devices[index]);
    free(context->devices);
}

/* `*platform` stays as it is where the list names none. */
static cl_int read_properties(const cl_context_properties *properties, cl_platform_id *platform, size_t *count) {
    TRY(count_properties((const cl_properties *)properties, CL_INVALID_PROPERTY, count));
    for (; properties && *properties; properties += 2) {
        if (*properties == CL_CONTEXT_PLATFORM) {
            *platform = (cl_platform_id)properties[1];
            REQUIRE_HANDLE(*platform, CL_INVALID_PLATFORM);
            if (is_checking()) *platform = wiring.cpu_platform; /* its device stands in for a GPU */
        } else {
            REQUIRE(*properties == CL_CONTEXT_INTEROP_USER_SYNC, CL_INVALID_PROPERTY,
                    "no context property has the number 0x%lx", *properties);
            REQUIRE(properties[1] == CL_FALSE || properties[1] == CL_TRUE, CL_INVALID_PROPERTY,
                    "CL_CONTEXT_INTEROP_USER_SYNC takes CL_TRUE or CL_FALSE");
        }
    }
    return CL_SUCCESS;
}

static cl_int open_context(cl_context context, cl_uint count, const cl_device_id *devices) {
    context->devices = malloc(count * sizeof *devices);
    REQUIRE_ALLOCATED(context->devices);
    for (cl_uint index = 0; index < count; index++)
        if (context_device_index(context, devices[index]) < 0)
            context->devices[context->device_count++] = object_hold(devices[index]);
    if (!context->operations->open_context) return CL_SUCCESS;
    TRY(context->operations->open_context(context));
    context->is_open = true;
    return CL_SUCCESS;
}

static cl_int create_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                             ContextNotice notice, void *data, cl_context *created) {
    cl_platform_id platform = NULL;
    size_t property_count;
    TRY(read_properties(properties, &platform, &property_count));
    REQUIRE(count && devices, CL_INVALID_VALUE, "the list of devices is empty");
    REQUIRE(notice || !data, CL_INVALID_VALUE, "there is user data, but no callback");
    for (cl_uint index = 0; index < count; index++) {
        REQUIRE_HANDLE(devices[index], CL_INVALID_DEVICE);
        if (!platform) platform = devices[index]->platform;
        REQUIRE(devices[index]->platform == platform, CL_INVALID_DEVICE, "device %u is another platform's", index);
    }

    cl_context context = object_create(TAG_CONTEXT, sizeof *context, destroy_context);
    REQUIRE_ALLOCATED(context);
    context->operations = platform->backend;
    context->notice = notice;
    context->notice_data = data;
    context->property_count = property_count;
    if (properties) memcpy(context->properties, properties, property_count * sizeof *properties);
    if (platform->describe_devices) platform->describe_devices();
    /* Opening a GPU takes longer than the compiler needs to start. */
    if (!devices[0]->description->obstacle) compiler_anticipate(devices[0]->target);
    TRY_OR_RELEASE(context, open_context(context, count, devices));
    *created = context;
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           ContextNotice notice, void *data, cl_int *error) {
    RETURN_CREATED(cl_context, error, create_context, properties, count, devices, notice, data);
}

static cl_int create_context_from_type(const cl_context_properties *properties, cl_bitfield type, ContextNotice notice,
                                       void *data, cl_context *created) {
    cl_platform_id platform = NULL;
    TRY(read_properties(properties, &platform, &(size_t){0}));
    REQUIRE(notice || !data, CL_INVALID_VALUE, "there is user data, but no callback");
    cl_uint count;
    if (!platform && clGetDeviceIDs(wiring.cpu_platform, type, 0, NULL, &count) != CL_SUCCESS)
        TRY(clGetPlatformIDs(1, &platform, NULL));
    TRY(clGetDeviceIDs(platform, type, 0, NULL, &count));
    cl_device_id devices[count];
    TRY(clGetDeviceIDs(platform, type, count, devices, NULL));
    return create_context(properties, count, devices, notice, data, created);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_bitfield type, ContextNotice notice,
                                   void *data, cl_int *error) {
    RETURN_CREATED(cl_context, error, create_context_from_type, properties, type, notice, data);
}

cl_int check_context_devices(cl_context context, cl_uint count, const cl_device_id *devices) {
    REQUIRE(count && devices, CL_INVALID_VALUE, "the list of devices is empty");
    for (cl_uint index = 0; index < count; index++)
        REQUIRE(context_device_index(context, devices[index]) >= 0, CL_INVALID_DEVICE, "device %u is not the context's",
                index);
    return CL_SUCCESS;
}

cl_int clGetContextInfo(cl_context context, cl_uint name, size_t capacity, void *value, size_t *size) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    Answer answer = {capacity, value, size};
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: return ANSWER(cl_uint, object_references(context));
    case CL_CONTEXT_NUM_DEVICES: return ANSWER(cl_uint, context->device_count);
    case CL_CONTEXT_DEVICES: return ANSWER_ARRAY(context->devices, context->device_count);
    case CL_CONTEXT_PROPERTIES: return ANSWER_ARRAY(context->properties, context->property_count);
    default: return UNKNOWN_QUERY(name);
    }
}

cl_int clSetContextDestructorCallback(cl_context context, ContextCallback callback, void *data) {
    REQUIRE_HANDLE(context, CL_INVALID_CONTEXT);
    return object_add_destructor(context, context, (void (*)(void *, void *))callback, data);
}
