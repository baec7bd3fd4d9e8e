/* Tracks a disc through a video by its edges, at three scales. So each kernel has launches of several sizes. */
#include "host.h"

enum { WIDTH = 1280, HEIGHT = 720, PIXELS = WIDTH * HEIGHT, FRAMES = 40, RADIUS = 200, MOST_FACTOR = 4 };
enum { THRESHOLD = 60, NOISE = 0x0f0f0f, DISC = 0xa0c0e0 };

static uint32_t background[PIXELS], pixels[PIXELS];

static void draw(int centre_x, int centre_y) {
    memcpy(pixels, background, sizeof pixels);
    for (int y = -RADIUS; y <= RADIUS; y++)
        for (int reach = sqrt(RADIUS * RADIUS - y * y), x = -reach; x <= reach; x++)
            pixels[(centre_y + y) * WIDTH + centre_x + x] += DISC;
}

/* A thin circle has 4 times the square root of 2 pixels for each of its radius. */
static void check(const int moments[3], int factor, int centre_x, int centre_y) {
    REQUIRE(fabs(moments[0] * factor / (4 * M_SQRT2 * RADIUS) - 1) < 0.2);
    REQUIRE(fabs((double)moments[1] / moments[0] - (double)centre_x / factor) < RADIUS / factor / 20.0);
    REQUIRE(fabs((double)moments[2] / moments[0] - (double)centre_y / factor) < RADIUS / factor / 20.0);
}

int main(int count, char **words) {
    open_program(count, words);
    cl_kernel shrink_to_grey = kernel_named("shrink_to_grey"), blur = kernel_named("blur"),
              gradient = kernel_named("gradient"), keep_ridges = kernel_named("keep_ridges"),
              add_moments = kernel_named("add_moments");
    cl_mem frame = new_buffer(PIXELS, NULL), a = new_buffer(PIXELS, NULL), b = new_buffer(PIXELS, NULL),
           sums = new_buffer(3, NULL);
    for (int i = 0; i < PIXELS; i++) background[i] = random_bits() & NOISE;
    for (int number = 0; number < FRAMES; number++) {
        int centre_x = 300 + 15 * number, centre_y = 250 + 5 * number;
        draw(centre_x, centre_y);
        write_buffer(frame, PIXELS, pixels);
        for (int factor = 1; factor <= MOST_FACTOR; factor *= 2) {
            int width = WIDTH / factor, height = HEIGHT / factor, moments[3];
            Range image = {{width, height}};
            launch(shrink_to_grey, image, "bbii", a, frame, WIDTH, factor);
            launch(blur, image, "bbiiii", b, a, width, height, 1, 0);
            launch(blur, image, "bbiiii", a, b, width, height, 0, 1);
            launch(gradient, image, "bbii", b, a, width, height);
            launch(keep_ridges, image, "bbiii", a, b, width, height, THRESHOLD);
            clear_buffer(sums, 3);
            launch(add_moments, image, "bbi", sums, a, width);
            read_buffer(sums, 3, moments);
            check(moments, factor, centre_x, centre_y);
        }
    }
}
