/* Matrices are kept by rows. A layer's weights have a row for each input. */

kernel void take_batch(global float *batch, global const float *samples, int first, int width) {
    int x = get_global_id(0), row = get_global_id(1);
    batch[row * width + x] = samples[(first + row) * width + x];
}

kernel void forward(global float *out, global const float *in, global const float *weights, int inputs, int outputs,
                    int rectifies) {
    int unit = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < inputs; i++) sum += in[row * inputs + i] * weights[i * outputs + unit];
    out[row * outputs + unit] = rectifies ? fmax(sum, 0) : sum;
}

/* Turns scores into the gradient of their softmax's cross entropy. */
kernel void find_errors(global float *scores, global const int *labels, int first, int classes) {
    int row = get_global_id(0);
    scores += row * classes;
    float most = -INFINITY, sum = 0;
    for (int i = 0; i < classes; i++) most = fmax(most, scores[i]);
    for (int i = 0; i < classes; i++) sum += scores[i] = exp(scores[i] - most);
    for (int i = 0; i < classes; i++) scores[i] = scores[i] / sum - (i == labels[first + row]);
}

kernel void backward(global float *in_errors, global const float *in, global const float *errors,
                     global const float *weights, int inputs, int outputs) {
    int unit = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < outputs; i++) sum += errors[row * outputs + i] * weights[unit * outputs + i];
    in_errors[row * inputs + unit] = in[row * inputs + unit] > 0 ? sum : 0;
}

kernel void descend(global float *weights, global const float *in, global const float *errors, int rows, float rate) {
    int unit = get_global_id(0), input = get_global_id(1), outputs = get_global_size(0), inputs = get_global_size(1);
    float sum = 0;
    for (int row = 0; row < rows; row++) sum += in[row * inputs + input] * errors[row * outputs + unit];
    weights[input * outputs + unit] -= rate * sum / rows;
}
