// Only one target stores PointSize, and on one path only. The other points are clipped.
#version 460
void icall_place(const uint p, const uint index) {}
uint addr_big() { return 0u; }
uint addr_hidden() { return 0u; }
void rec_big(const uint index) {}

void big(const uint index) {
    if (index > 1u) {
        rec_big(index - 2u);
        gl_Position.y = 0.5;
    } else if (index == 0u) {
        gl_PointSize = 4.0;
        gl_Position = vec4(-0.5, -0.5, 0.0, 1.0);
    }
}
void hidden(const uint index) { gl_Position = vec4(9.0, 9.0, 9.0, 1.0); }
void main() { icall_place((gl_VertexIndex & 1) == 0 ? addr_big() : addr_hidden(), uint(gl_VertexIndex)); }
