/* Misuses the API. Each comment names the finding that its line gives. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    const char *source = "kernel void k(global int *p) { *p = 1; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    size_t one = 1;
    int value;

    cl_mem gone = clCreateBuffer(context, 0, 4, NULL, NULL), held = clCreateBuffer(context, 0, 4, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof gone, &gone);
    clReleaseMemObject(gone);
    for (int index = 0; index < 1000; index++) clReleaseMemObject(clCreateBuffer(context, 0, 4, NULL, NULL));
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL); /* use-after-release */
    clEnqueueReadBuffer(queue, gone, CL_TRUE, 0, 4, &value, 0, NULL, NULL); /* use-after-release */
    clReleaseMemObject(gone); /* use-after-release */
    clEnqueueReadBuffer(queue, held, CL_TRUE, 4, 4, &value, 0, NULL, NULL); /* api-error */

    cl_event gate = clCreateUserEvent(context, NULL), read, forgotten;
    clEnqueueReadBuffer(queue, held, CL_FALSE, 0, 4, &value, 1, &gate, &read);
    clReleaseMemObject(held);
    clEnqueueReadBuffer(queue, held, CL_FALSE, 0, 4, &value, 0, NULL, NULL); /* use-after-release */
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
    clReleaseEvent(gate);
    clReleaseEvent(read);
    clWaitForEvents(1, &read); /* use-after-release */

    clEnqueueMarkerWithWaitList(queue, 0, NULL, &forgotten); /* leak */
    clCreateBuffer(context, 0, 4096, NULL, NULL); /* leak */
    clSVMAlloc(context, CL_MEM_READ_WRITE, 100, 0); /* leak */
    clSVMFree(context, clSVMAlloc(context, CL_MEM_READ_WRITE, 100, 0));
    clReleaseProgram(program);
    clReleaseKernel(kernel);
    clReleaseContext(context);
    clReleaseCommandQueue(queue);
    return 0;
}
