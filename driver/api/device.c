/* Sub-devices and timers. */
#include "api/platform.h"
#include "core/thread.h"

cl_int clRetainDevice(cl_device_id device) {
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    if (device->parent) object_retain(device);
    return CL_SUCCESS;
}

cl_int clReleaseDevice(cl_device_id device) {
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    return device->parent ? object_release(device) : CL_SUCCESS;
}

typedef struct {
    const cl_device_partition_property *properties;
    size_t length; /* with the last zero, which is never read: SYCL leaves it out after a list of counts */
    cl_uint parts;
} Partition;

static cl_uint units_of_part(Partition partition, cl_uint part) {
    return partition.properties[partition.properties[0] == CL_DEVICE_PARTITION_EQUALLY ? 1 : 1 + part];
}

static cl_int read_partition(cl_device_id device, const cl_device_partition_property *properties, Partition *result) {
    REQUIRE(properties, CL_INVALID_VALUE, "the properties are null");
    REQUIRE(is_divisible(device), CL_INVALID_VALUE, "the device cannot be partitioned");
    cl_device_partition_property left = device->compute_units;
    if (properties[0] == CL_DEVICE_PARTITION_EQUALLY) {
        REQUIRE(properties[1] > 0, CL_INVALID_VALUE, "a sub-device needs a compute unit");
        REQUIRE(properties[1] <= left, CL_INVALID_DEVICE_PARTITION_COUNT, "the device has only %ld compute units",
                left);
        REQUIRE(properties[1] < left, CL_DEVICE_PARTITION_FAILED, "one part would be the whole device");
        REQUIRE(!properties[2], CL_INVALID_VALUE, "only one way to partition may be given");
        *result = (Partition){properties, 3, left / properties[1]};
    } else {
        REQUIRE(properties[0] == CL_DEVICE_PARTITION_BY_COUNTS, CL_INVALID_VALUE,
                "devices are partitioned equally or by counts, not by 0x%lx", properties[0]);
        cl_uint parts = 0;
        for (cl_device_partition_property units; (units = properties[1 + parts]); parts++, left -= units)
            REQUIRE(units > 0 && units <= left, CL_INVALID_DEVICE_PARTITION_COUNT,
                    "%ld compute units are asked for, and %ld are left", units, left);
        REQUIRE(parts, CL_INVALID_DEVICE_PARTITION_COUNT, "the list of counts is empty");
        *result = (Partition){properties, parts + 3, parts};
    }
    return CL_SUCCESS;
}

static void destroy_sub_device(void *object) { object_drop(((cl_device_id)object)->parent); }

static cl_device_id create_sub_device(cl_device_id parent, Partition partition, cl_uint first_unit, cl_uint units) {
    size_t partition_bytes = partition.length * sizeof *partition.properties;
    cl_device_id device = object_create(TAG_DEVICE, sizeof *device + partition_bytes, destroy_sub_device);
    if (!device) return NULL;
    memcpy(&device->object + 1, &parent->object + 1, sizeof *device - sizeof device->object);
    device->parent = object_hold(parent);
    device->first_unit = first_unit;
    device->compute_units = units;
    memset(device + 1, 0, partition_bytes);
    device->partition = memcpy(device + 1, partition.properties, partition_bytes - sizeof *partition.properties);
    device->partition_count = partition.length;
    return device;
}

cl_int clCreateSubDevices(cl_device_id device, const cl_device_partition_property *properties, cl_uint capacity,
                          cl_device_id *list, cl_uint *count) {
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    Partition partition = {0};
    TRY(read_partition(device, properties, &partition));
    REQUIRE(!list || capacity >= partition.parts, CL_INVALID_VALUE, "the list has no room for %u sub-devices",
            partition.parts);
    for (cl_uint part = 0, first_unit = device->first_unit; list && part < partition.parts; part++) {
        list[part] = create_sub_device(device, partition, first_unit, units_of_part(partition, part));
        if (!list[part]) {
            while (part--) object_release(list[part]);
            return refuse(CL_OUT_OF_HOST_MEMORY, "no memory for a sub-device");
        }
        first_unit += list[part]->compute_units;
    }
    for (cl_uint part = 0; is_checking() && list && part < partition.parts; part++) checker->handed_out(list[part]);
    if (count) *count = partition.parts;
    return CL_SUCCESS;
}

/* Every device gives its times on the host's clock. */
cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_time, cl_ulong *host_time) {
    REQUIRE_HANDLE(device, CL_INVALID_DEVICE);
    REQUIRE(device_time && host_time, CL_INVALID_VALUE, "a place for a time is null");
    *device_time = *host_time = now();
    return CL_SUCCESS;
}

cl_int clGetHostTimer(cl_device_id device, cl_ulong *host_time) {
    return clGetDeviceAndHostTimer(device, host_time, host_time);
}
