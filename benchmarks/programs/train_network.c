/* Trains a perceptron of three layers. The same kernels serve layers of different shapes. */
#include "host.h"

enum { LAYERS = 3, FEATURES = 96, WIDEST = 192, CLASSES = 10, BATCH = 128, SAMPLES = 32 * BATCH, STEPS = 250 };
enum { TESTS = 200, LEAST_RIGHT = 180 };
static const int WIDTHS[LAYERS + 1] = {FEATURES, WIDEST, 64, CLASSES};
static const float RATE = 0.1f, NOISE = 1.5f;

static float centres[CLASSES][FEATURES], samples[SAMPLES][FEATURES], weights[LAYERS][WIDEST * WIDEST];
static int labels[SAMPLES];

static int make_sample(float *sample) {
    int label = random_bits() % CLASSES;
    for (int i = 0; i < FEATURES; i++) sample[i] = centres[label][i] + NOISE * random_float();
    return label;
}

static bool knows_new_sample(void) {
    float values[LAYERS + 1][WIDEST] = {0};
    int label = make_sample(values[0]);
    for (int layer = 0; layer < LAYERS; layer++)
        for (int i = 0, outputs = WIDTHS[layer + 1]; i < WIDTHS[layer]; i++) {
            float in = layer && values[layer][i] < 0 ? 0 : values[layer][i];
            for (int unit = 0; unit < outputs; unit++)
                values[layer + 1][unit] += in * weights[layer][i * outputs + unit];
        }
    for (int other = 0; other < CLASSES; other++)
        if (other != label && !(values[LAYERS][label] > values[LAYERS][other])) return false;
    return true;
}

int main(int count, char **words) {
    open_program(count, words);
    cl_kernel take_batch = kernel_named("take_batch"), forward = kernel_named("forward"),
              find_errors = kernel_named("find_errors"), backward = kernel_named("backward"),
              descend = kernel_named("descend");
    for (int label = 0; label < CLASSES; label++)
        for (int i = 0; i < FEATURES; i++) centres[label][i] = random_float();
    for (int i = 0; i < SAMPLES; i++) labels[i] = make_sample(samples[i]);
    cl_mem all_samples = new_buffer(SAMPLES * FEATURES, samples), all_labels = new_buffer(SAMPLES, labels);
    cl_mem matrices[LAYERS], values[LAYERS + 1], errors[LAYERS + 1];
    for (int layer = 0; layer < LAYERS; layer++) {
        int size = WIDTHS[layer] * WIDTHS[layer + 1];
        for (int i = 0; i < size; i++) weights[layer][i] = random_float() * sqrtf(3.0f / WIDTHS[layer]);
        matrices[layer] = new_buffer(size, weights[layer]);
        values[layer] = new_buffer(BATCH * WIDTHS[layer], NULL);
        errors[layer] = new_buffer(BATCH * WIDTHS[layer], NULL);
    }
    values[LAYERS] = errors[LAYERS] = new_buffer(BATCH * CLASSES, NULL);

    for (int step = 0; step < STEPS; step++) {
        int first = step * BATCH % SAMPLES;
        launch(take_batch, (Range){{FEATURES, BATCH}}, "bbii", values[0], all_samples, first, FEATURES);
        for (int layer = 0; layer < LAYERS; layer++)
            launch(forward, (Range){{WIDTHS[layer + 1], BATCH}}, "bbbiii", values[layer + 1], values[layer],
                   matrices[layer], WIDTHS[layer], WIDTHS[layer + 1], layer < LAYERS - 1);
        launch(find_errors, (Range){{BATCH}}, "bbii", values[LAYERS], all_labels, first, CLASSES);
        for (int layer = LAYERS - 1; layer >= 0; layer--) {
            if (layer)
                launch(backward, (Range){{WIDTHS[layer], BATCH}}, "bbbbii", errors[layer], values[layer],
                       errors[layer + 1], matrices[layer], WIDTHS[layer], WIDTHS[layer + 1]);
            launch(descend, (Range){{WIDTHS[layer + 1], WIDTHS[layer]}}, "bbbif", matrices[layer], values[layer],
                   errors[layer + 1], BATCH, RATE);
        }
    }
    for (int layer = 0; layer < LAYERS; layer++)
        read_buffer(matrices[layer], WIDTHS[layer] * WIDTHS[layer + 1], weights[layer]);
    int right = 0;
    for (int test = 0; test < TESTS; test++) right += knows_new_sample();
    REQUIRE(right >= LEAST_RIGHT);
}
