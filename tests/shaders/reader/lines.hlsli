float wobble(float x)
{
    return sin(x);
}
