// Functions without an entry point, for docs/embedding/python-functions.md.

float luminance(float3 rgb)
{
    return dot(rgb, float3(0.2126, 0.7152, 0.0722));
}

struct Sphere { float3 centre; float radius; };

// Whether the ray meets the sphere, and if so how far along its unit direction.
bool intersect(Sphere sphere, float3 origin, float3 direction, out float t)
{
    float3 offset = origin - sphere.centre;
    float b = dot(offset, direction);
    float h = b * b - dot(offset, offset) + sphere.radius * sphere.radius;
    t = 0;
    if (h < 0)
        return false;
    t = -b - sqrt(h);
    return true;
}
