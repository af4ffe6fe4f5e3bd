// c++ -O2 examples/cpp-scene/cpu.cpp -o scene && ./scene 960 540 > scene.ppm
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "scene.hpp"

int main(int count, char **arguments) {
    int width = count == 3 ? atoi(arguments[1]) : 0, height = count == 3 ? atoi(arguments[2]) : 0;
    if (width <= 0 || height <= 0) {
        fputs("usage: scene WIDTH HEIGHT > scene.ppm\n", stderr);
        return 2;
    }
    printf("P6 %d %d 255\n", width, height);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            unsigned color = pixel(x, y, width, height);
            for (int shift = 16; shift >= 0; shift -= 8) putchar(color >> shift & 255);
        }
    }
    return fflush(stdout) != 0;
}
