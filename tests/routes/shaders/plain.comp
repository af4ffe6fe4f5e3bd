#version 460
layout(binding = 0) buffer Data { uint values[]; };

void main() { values[0] += 1u; }
