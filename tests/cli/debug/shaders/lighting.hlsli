struct Light {
    float3 direction;
    int steps;
    float2 range[2];
};

float square(float x)
{
    float product = x * x;
    return product;
}

float shade(Light light, float3 normal, out uint calls)
{
    float facing = dot(light.direction, normal);
    calls = 1;
    float strength = square(facing) + light.range[1].y;
    return strength;
}
