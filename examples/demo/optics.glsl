// The demo's geometry, sky and camera: plain GLSL that has nothing to do with function pointers.

struct Ray { vec3 origin, direction; float weight; uint bounces; };
struct Hit { vec3 point, normal, colour; float distance; uint material; bool inside; };

const uint TILES = 0u, GLASS = 1u, METAL = 2u, MARBLE = 3u, PAINT = 4u, LAMP = 5u;

// Each ball rests on the floor, at x and z.
struct Ball { vec2 at; float radius; uint material; vec3 colour; };
const Ball BALLS[] = {
    Ball(vec2(0.0, 0.0), 1.0, GLASS, vec3(0.9, 0.98, 0.98)),
    Ball(vec2(-2.35, 1.1), 1.1, METAL, vec3(1.0, 0.68, 0.26)),
    Ball(vec2(2.3, 0.9), 1.0, MARBLE, vec3(0.01, 0.16, 0.2)),
    Ball(vec2(1.2, 5.2), 1.7, METAL, vec3(0.8, 0.85, 0.9)),
    Ball(vec2(-1.3, -1.5), 0.42, PAINT, vec3(0.75, 0.02, 0.02)),
    Ball(vec2(1.35, -1.6), 0.45, GLASS, vec3(-0.9, 0.45, 0.95)),
    Ball(vec2(0.2, -2.1), 0.2, LAMP, vec3(1.6, 0.7, 0.2)),
    Ball(vec2(2.75, -0.9), 0.3, METAL, vec3(0.95, 0.5, 0.35)),
    Ball(vec2(-2.7, -0.9), 0.33, GLASS, vec3(0.0, 0.9, -0.2)),
};
const vec3 SUN = normalize(vec3(-0.75, 0.55, -0.35));

// Low-discrepancy points in the unit square: one sequence for each purpose, shifted for each pixel.
vec2 pixel_shift = vec2(0);
float sample_number = 0.0;

void start_sample(uvec2 pixel, uint n) {
    pixel_shift = fract(vec2(pixel) * mat2(0.7548777, 0.5698403, 0.618034, 0.4142136));
    sample_number = float(n);
}

vec2 jitter(uint purpose) {
    vec2 stride = purpose == 0u ? vec2(0.7548777, 0.5698403) : vec2(0.618034, 0.4142136);
    return fract(pixel_shift + sample_number * stride);
}

vec3 in_disc(vec3 axis, float radius) {
    vec2 random = jitter(1u);
    vec3 across = normalize(cross(axis, vec3(0.1, 1, 0.2)));
    float angle = 6.2831853 * random.x;
    return radius * sqrt(random.y) * (cos(angle) * across + sin(angle) * cross(axis, across));
}

vec3 centre(Ball ball) { return vec3(ball.at.x, ball.radius, ball.at.y); }

// Negative for a miss.
float distance_to(Ball ball, vec3 origin, vec3 direction) {
    vec3 offset = origin - centre(ball);
    float along = -dot(offset, direction);
    float square = along * along - dot(offset, offset) + ball.radius * ball.radius;
    if (square < 0.0) return -1.0;
    float half_chord = sqrt(square);
    return along > half_chord ? along - half_chord : along + half_chord;
}

bool intersect(Ray ray, out Hit hit) {
    const float FAR = 1e3;
    float nearest = ray.direction.y < 0.0 ? min(-ray.origin.y / ray.direction.y, FAR) : FAR;
    int found = -1;
    for (int n = 0; n < BALLS.length(); n++) {
        float t = distance_to(BALLS[n], ray.origin, ray.direction);
        if (t > 0.0 && t < nearest) { nearest = t; found = n; }
    }
    hit = Hit(ray.origin + nearest * ray.direction, vec3(0, 1, 0), vec3(0.62, 0.58, 0.52), nearest, TILES, false);
    if (found >= 0) {
        Ball ball = BALLS[found];
        vec3 outward = normalize(hit.point - centre(ball));
        bool inside = dot(outward, ray.direction) > 0.0;
        hit = Hit(hit.point, inside ? -outward : outward, ball.colour, nearest, ball.material, inside);
    }
    return nearest < FAR;
}

vec3 sky(vec3 direction) {
    float up = max(direction.y, 0.0), sunward = max(dot(direction, SUN), 0.0);
    vec3 light = mix(vec3(1.15, 0.62, 0.36), vec3(0.2, 0.3, 0.55), 1.0 - exp(-9.0 * up));
    light = mix(light, vec3(0.03, 0.08, 0.26), 1.0 - exp(-2.2 * up));
    vec2 p = direction.xz / (up + 0.12);
    p += 0.7 * sin(1.3 * p.yx) + 0.25 * sin(3.7 * p.yx);
    float cloud = smoothstep(0.25, 1.0, sin(0.8 * p.x + 1.0) * sin(1.5 * p.y)) * smoothstep(0.02, 0.2, up);
    light = mix(light, vec3(1.1, 0.75, 0.62), 0.55 * cloud);
    return light + vec3(1, 0.8, 0.55) * (0.7 * pow(sunward, 10.0) + 60.0 * smoothstep(0.991, 0.995, sunward));
}

// The light that falls on a point: the sun with soft shadows, the sky that the balls leave open, and the lamp.
vec3 daylight(Hit hit) {
    vec3 to_sun = normalize(SUN + in_disc(SUN, 0.07)), origin = hit.point + 2e-3 * hit.normal;
    vec3 sun = vec3(2.0, 1.6, 1.2) * max(dot(hit.normal, to_sun), 0.0), glow = vec3(0);
    float open = 0.75 + 0.25 * hit.normal.y;
    for (int n = 0; n < BALLS.length(); n++) {
        Ball ball = BALLS[n];
        vec3 to_ball = centre(ball) - origin;
        float facing = max(dot(hit.normal, normalize(to_ball)), 0.0);
        float covered = facing * ball.radius * ball.radius / dot(to_ball, to_ball);
        open *= 1.0 - (ball.material == GLASS ? 0.5 : 1.0) * covered;
        if (ball.material == LAMP) glow += 3.0 * covered * ball.colour;
        if (distance_to(ball, origin, to_sun) > 0.0) {
            float off_axis = length(cross(to_ball, to_sun)) / ball.radius;
            float focus = 0.15 + 2.2 * exp(-14.0 * off_axis * off_axis);
            sun *= ball.material == GLASS ? focus * exp((ball.colour - 1.0) * 2.0 * ball.radius) : vec3(0);
        }
    }
    return sun + glow + open * vec3(0.24, 0.3, 0.46);
}

float fresnel(Ray ray, Hit hit, float head_on) {
    float grazing = clamp(1.0 + dot(ray.direction, hit.normal), 0.0, 1.0);
    return mix(head_on, 1.0, grazing * grazing * grazing * grazing);
}

vec3 scatter(Ray ray, Hit hit, float roughness) {
    return reflect(ray.direction, normalize(hit.normal + in_disc(hit.normal, roughness)));
}

// `film` is in picture heights from the middle, with y down.
Ray camera(vec2 film) {
    const vec3 EYE = vec3(0.5, 1.75, -7.2), AHEAD = normalize(vec3(0, 0.85, 0) - EYE);
    const vec3 RIGHT = normalize(cross(vec3(0, 1, 0), AHEAD)), DOWN = cross(RIGHT, AHEAD);
    vec3 in_focus = EYE + 6.4 * (AHEAD + 0.6 * (film.x * RIGHT + film.y * DOWN));
    vec3 lens = EYE + in_disc(AHEAD, 0.035);
    return Ray(lens, normalize(in_focus - lens), 1.0, 0u);
}

// A filmic curve, then gamma.
vec3 develop(vec3 light) {
    light *= 0.8;
    light *= (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14);
    return pow(clamp(light, 0.0, 1.0), vec3(1.0 / 2.2));
}
