#version 460
// Shows every input that the driver passes in registers or tables.
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(set = 0, binding = 3) buffer Results { uint results[][8]; };
layout(set = 0, binding = 1) uniform Near { uvec4 near; };
layout(set = 2, binding = 0) buffer Far { uint value; } far[3];
layout(push_constant) uniform Push { layout(offset = 8) uint words[30]; };

uint digits(uvec3 v) { return v.x + 100u * v.y + 10000u * v.z; }

void main() {
    uvec3 id = gl_WorkGroupID, count = gl_NumWorkGroups, size = gl_WorkGroupSize;
    uint group = id.x + count.x * (id.y + count.y * id.z);
    uint index = group * size.x * size.y * size.z + gl_LocalInvocationIndex;
    results[index] = uint[](
        digits(gl_LocalInvocationID), digits(id), digits(count), near.w, far[group % 3u].value, words[0], words[29], words[group * 2u]);
}
