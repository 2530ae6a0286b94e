// For branches.hlsl. `twice` gets 0 to 3 from one call, and from the loop each i below min(id, 7).
uint twice(uint x)
{
    if (x > 5)                          // 88: 9 79
        return x * 2;                   // 9
    return x;                           // 79
}

float twice(float x)
{
    return x * 2;                       // 0
}

void split(uint x, out uint low, out uint high)
{
    low = x & 3;                        // 16
    high = x >> 2;                      // 16
}
