/* What the files of the Vulkan backend share. */
#pragma once

#include "core/queue.h"
#include "devices/gpu/gpu.h"
#include "devices/vulkan/library.h"

typedef struct Session Session;

/* Those that a card has are those that its session turns on. */
typedef struct {
    VkPhysicalDeviceFeatures2 basic;
    VkPhysicalDeviceVulkan11Features of_1_1;
    VkPhysicalDeviceVulkan12Features of_1_2;
    VkPhysicalDeviceSubgroupSizeControlFeatures sub_groups;
    VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR layouts;
} Features;

typedef struct {
    struct _cl_device_id device;
    DeviceDescription description;
    cl_device_id handle; /* for its platform's list */
    VkPhysicalDevice physical;
    char name[256], driver[512], target[256];
    Features features;
    const char *extensions[2];
    uint32_t extension_count;
    bool sets_lanes; /* a pipeline must ask for the size of its sub-groups */
    uint32_t queue_family;
    uint64_t tick_mask; /* the bits of a timestamp, or 0 where there are none */
    double tick_time;   /* nanoseconds */
    VkPhysicalDeviceMemoryProperties memory;
    unsigned generation; /* of the process that started Vulkan */

    pthread_mutex_t lock; /* guards the next, and the sessions' counts */
    Session *session;     /* that new contexts get, or NULL */
} Card;

static inline Card *card_of(cl_device_id device) { return (Card *)device; }

/* blocks.c. The rest of the driver knows a block by addresses of the host, which are its own even if not mapped. */
typedef struct Block Block;

typedef struct {
    pthread_mutex_t lock;
    Block **sorted; /* by their addresses */
    size_t count, capacity;
    size_t spare_bytes; /* of those that are empty */
} Blocks;

/* Where an address leads. All zeros for one in the application's own memory. */
typedef struct {
    VkBuffer buffer;
    uint64_t offset;
    uint64_t device_address;
    bool is_mapped;
} Location;

VkResult take_memory(Session *session, bool is_for_host, size_t size, void **address);
void give_memory(Session *session, void *address);
void free_empty_blocks(Session *session);
Location locate(Session *session, const void *address);

/* batches.c */
enum { TRACK_BATCHES = 3, STAGING_BYTES = 4 << 20, MOST_DELIVERIES = 256, MOST_TIMESTAMPS = 256 };

/* Rows that go from a batch's staging memory, where they lie close together, to the application's. */
typedef struct {
    Place destination;
    const char *source;
    size_t row_bytes, rows;
} Delivery;

/* One submission. */
typedef struct {
    VkCommandPool pool;
    VkCommandBuffer buffer;
    VkFence fence;
    VkQueryPool timestamps; /* the first is its start, and the last its end */
    uint32_t timestamp_count;
    char *staging;
    Location staging_location;
    size_t staged_bytes;
    Delivery deliveries[MOST_DELIVERIES];
    size_t delivery_count;
    VkPipeline bound;
    Command *oldest, *newest; /* that end with it */
    size_t command_count;
    uint64_t expected_time, submitted_at;
} Batch;

/* Batches that run one after another. One thread at a time uses it. */
typedef struct Track Track;
struct Track {
    Session *session;
    void (*has_ended)(Track *track, Batch *batch); /* optional. The session may be lost */
    Batch batches[TRACK_BATCHES];
    uint64_t submitted, ended; /* counts of batches */
    Batch *open;               /* or NULL */
    size_t delivery_count;     /* in all of them */
};

/* Takes all that it will need, so that a later lack of memory cannot lose the session. */
VkResult track_open(Track *track, Session *session);
/* These fail only once the session is lost. */
/* Sees to it that `track->open` has room for a delivery, a few timestamps and so many bytes of staging memory. */
VkResult track_make_room(Track *track, size_t staged_bytes);
void track_submit(Track *track);
/* Ends the oldest batch that is under way, unless that takes longer than `timeout` nanoseconds. */
bool track_await(Track *track, uint64_t timeout);
VkResult track_drain(Track *track);
void track_close(Track *track);
/* In the open batch: */
size_t take_staging(Batch *batch, size_t bytes);
/* What is recorded from now on sees all that was recorded before, also in other batches. */
void order_after_all(Batch *batch);
uint32_t add_timestamp(Batch *batch);

/* A card's logical device. It lasts until it is lost, as making one takes long. */
struct Session {
    Card *card;
    unsigned contexts;
    VkDevice device;
    VkPipelineLayout layout;
    _Atomic VkResult loss; /* the failure after which nothing more is run */
    Blocks blocks;
    pthread_mutex_t queue_lock;
    VkQueue queue;
    pthread_mutex_t side_lock;
    Track side; /* for copies outside any queue */

    /* The worker's, who takes the commands of all queues in one order. */
    Track main;
    PrintBuffer *print_buffer;
    uint64_t clock; /* by `now()`: the end of the last batch */
    _Atomic uint64_t ended_commands;
    pthread_mutex_t lock; /* guards the rest */
    Command *oldest, *newest;
    uint64_t given_commands;
    bool is_asleep, is_abandoned;
    uint32_t alarm; /* a futex */
};

static inline Session *session_of(cl_context context) { return context->backend; }

/* transfer.c */
VkResult record_copy(Track *track, Place destination, Place source, const size_t size[3]);
VkResult record_fill(Track *track, const FillCommand *fill);

/* shaders.c */
typedef struct Pipeline Pipeline;

typedef struct {
    Session *session;
    ShaderHead head;
    VkShaderModule module;
    char *constants; /* or NULL */
    pthread_mutex_t lock;
    _Atomic(Pipeline *) pipelines;
    uint32_t offsets[]; /* see ShaderHead */
} Shader;

VkResult shader_create(Session *session, Bytes image, Shader **shader);
void shader_free(Shader *shader);
/* It is made at the first call, which may take long. */
VkResult shader_pipeline(Shader *shader, const uint64_t block[3], uint64_t local_bytes, VkPipeline *pipeline);

/* dispatch.c */
/* Makes the pipeline that all its launches have, if there is one. */
VkResult prepare_shader(Shader *shader, const CodeInfo *info);
/* Makes all pipelines that the launch needs. */
VkResult prepare_launch(const LaunchCommand *launch);
VkResult record_launch(Track *track, const LaunchCommand *launch);

/* worker.c */
bool worker_start(Session *session);
void worker_submit(Command *command);
/* Waits until the commands that it has been given so far have ended, unless this thread would keep them from it. */
void worker_await_all(Session *session);
/* The worker frees the session. */
void worker_abandon(Session *session);

/* session.c */
VkResult session_open(Card *card, Session **session);
void session_free(Session *session);
/* Logs why `action` failed, tells the context's callback, and returns the OpenCL error. */
cl_int vulkan_failure(cl_context context, VkResult result, const char *action) __attribute__((cold));
/* A copy that has ended when it returns. */
VkResult copy_aside(Session *session, void *destination, const void *source, size_t size);

/* cards.c */
/* Returns NULL, or why the device cannot be used. */
const char *describe_card(Card *card, VkPhysicalDevice physical, bool takes_software);

/* backend.c */
extern const Backend vulkan_backend;
