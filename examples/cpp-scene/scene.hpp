// A recursive ray tracer with a class hierarchy of shapes and one of materials.
// It is plain C++: scene.clcpp builds it for Vulkan, and cpu.cpp for the CPU.
#pragma once

constexpr int BOUNCES = 4;

struct Vec {
    float x, y, z;
    Vec operator+(Vec other) const { return { x + other.x, y + other.y, z + other.z }; }
    Vec operator-(Vec other) const { return { x - other.x, y - other.y, z - other.z }; }
    Vec operator*(Vec other) const { return { x * other.x, y * other.y, z * other.z }; }
    Vec operator*(float factor) const { return { x * factor, y * factor, z * factor }; }
    float dot(Vec other) const { return x * other.x + y * other.y + z * other.z; }
    Vec unit() const { return *this * (1 / sqrt(dot(*this))); }
    Vec reflected(Vec normal) const { return *this - normal * (2 * dot(normal)); }
};

struct Ray {
    Vec from, way;
    Vec at(float distance) const { return from + way * distance; }
};

struct Material;
struct Scene;

struct Hit {
    float distance;
    Vec normal;
    const Material *material;
};

struct Material {
    virtual Vec shade(const Scene &scene, Ray ray, const Hit &hit, int bounces) const = 0;
};

struct Shape {
    // Changes `hit` if the ray meets this shape sooner.
    virtual void intersect(Ray ray, Hit &hit) const = 0;
};

constexpr float NEAR = 1e-3f, FAR = 1e4f;

struct Sphere : Shape {
    Vec center;
    float radius;
    const Material *material;

    Sphere(Vec center, float radius, const Material *material) : center(center), radius(radius), material(material) {}

    void intersect(Ray ray, Hit &hit) const override {
        Vec offset = center - ray.from;
        float along = offset.dot(ray.way), square = radius * radius - offset.dot(offset) + along * along;
        if (square < 0) return;
        float distance = along - sqrt(square) > NEAR ? along - sqrt(square) : along + sqrt(square);
        if (distance > NEAR && distance < hit.distance) hit = { distance, (ray.at(distance) - center).unit(), material };
    }
};

struct Floor : Shape {
    const Material *material;

    Floor(const Material *material) : material(material) {}

    void intersect(Ray ray, Hit &hit) const override {
        float distance = -ray.from.y / ray.way.y;
        if (distance > NEAR && distance < hit.distance) hit = { distance, { 0, 1, 0 }, material };
    }
};

struct Scene {
    const Shape *const *shapes;
    int count;

    Hit nearest(Ray ray) const {
        Hit hit = { FAR, { 0, 0, 0 }, nullptr };
        for (int i = 0; i < count; i++) shapes[i]->intersect(ray, hit);
        return hit;
    }

    Vec trace(Ray ray, int bounces) const {
        Hit hit = nearest(ray);
        Vec sky = Vec{ 0.85f, 0.8f, 0.75f } + Vec{ -0.65f, -0.4f, 0.15f } * sqrt(fabs(ray.way.y));
        if (!hit.material) return sky;
        float haze = 1 - exp(-0.0006f * hit.distance * hit.distance);
        return hit.material->shade(*this, ray, hit, bounces) * (1 - haze) + sky * haze;
    }

    Vec bounce(Vec from, Vec way, int bounces) const {
        if (bounces == 0) return { 0.1f, 0.1f, 0.1f };
        return trace({ from, way }, bounces - 1);
    }
};

struct Matte : Material {
    Vec color;

    Matte(Vec color) : color(color) {}
    virtual Vec color_at(Vec) const { return color; }

    Vec shade(const Scene &scene, Ray ray, const Hit &hit, int) const override {
        Vec point = ray.at(hit.distance), sun = Vec{ -0.5f, 0.8f, -0.4f }.unit();
        float light = scene.nearest({ point, sun }).material ? 0 : fmax(hit.normal.dot(sun), 0.0f);
        float glint = light > 0 ? pow(fmax(ray.way.reflected(hit.normal).dot(sun), 0.0f), 40.0f) : 0;
        return color_at(point) * (0.2f + 0.8f * light) + Vec{ 0.5f, 0.5f, 0.5f } * glint;
    }
};

struct Checkered : Matte {
    Checkered(Vec color) : Matte(color) {}
    Vec color_at(Vec point) const override { return color * ((int)(floor(point.x + 0.3f) + floor(point.z)) & 1 ? 1.0f : 0.3f); }
};

struct Mirror : Material {
    Vec tint;

    Mirror(Vec tint) : tint(tint) {}

    Vec shade(const Scene &scene, Ray ray, const Hit &hit, int bounces) const override {
        return scene.bounce(ray.at(hit.distance), ray.way.reflected(hit.normal), bounces) * tint;
    }
};

struct Glass : Material {
    float index;

    Glass(float index) : index(index) {}

    Vec shade(const Scene &scene, Ray ray, const Hit &hit, int bounces) const override {
        bool entering = ray.way.dot(hit.normal) < 0;
        Vec point = ray.at(hit.distance), normal = hit.normal * (entering ? 1.0f : -1.0f);
        float ratio = entering ? 1 / index : index, cosine = -ray.way.dot(normal);
        float square = 1 - ratio * ratio * (1 - cosine * cosine), share = 0.04f + 0.96f * pow(fabs(1 - cosine), 5.0f);
        Vec mirrored = scene.bounce(point, ray.way.reflected(normal), bounces);
        if (square < 0) return mirrored;
        Vec bent = ray.way * ratio + normal * (ratio * cosine - sqrt(square));
        return mirrored * share + scene.bounce(point, bent.unit(), bounces) * (1 - share);
    }
};

// The pixel's color as 0xRRGGBB.
inline unsigned pixel(int x, int y, int width, int height) {
    Checkered tiles({ 0.9f, 0.85f, 0.8f });
    Matte red({ 0.9f, 0.15f, 0.1f });
    Mirror gold({ 0.95f, 0.75f, 0.35f });
    Glass glass(1.45f);
    Floor ground(&tiles);
    Sphere left({ -2.2f, 1, 6.5f }, 1, &red), middle({ 0.1f, 1.3f, 7.6f }, 1.3f, &gold), right({ 1.7f, 0.8f, 5 }, 0.8f, &glass);
    const Shape *shapes[] = { &ground, &left, &middle, &right };
    Scene scene = { shapes, 4 };

    Vec way = { (x + 0.5f - 0.5f * width) / height, (0.4f * height - y - 0.5f) / height, 1.3f };
    Vec color = scene.trace({ { 0, 1.7f, 0 }, way.unit() }, BOUNCES);
    auto byte = [](float level) { return (unsigned)(255 * sqrt(fmin(fmax(level, 0.0f), 1.0f)) + 0.5f); };
    return byte(color.x) << 16 | byte(color.y) << 8 | byte(color.z);
}
