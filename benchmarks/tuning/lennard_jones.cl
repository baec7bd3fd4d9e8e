kernel void lennard_jones(global float4 *force, global const float4 *position, global const int *neighbours,
                          int count, int atoms, float cutoff_squared) {
    uint i = get_global_id(0);
    if (i >= atoms) return;
    float4 own = position[i], sum = 0;
    for (int j = 0; j < count; j++) {
        float4 d = own - position[neighbours[j * atoms + i]];
        float r2 = d.x * d.x + d.y * d.y + d.z * d.z;
        if (r2 < cutoff_squared) {
            float inverse2 = 1 / r2, inverse6 = inverse2 * inverse2 * inverse2;
            sum.xyz += d.xyz * (inverse2 * inverse6 * (2 * inverse6 - 1));
        }
    }
    force[i] = sum;
}
