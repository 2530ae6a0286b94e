// dxc -T cs_6_6 -Zi -Qembed_debug -Fo comments.dxil comments.hlsl
#include "../common.hlsli"

groupshared uint Tile[GROUP];

uint neverCalled(uint i) {
    return Tile[i]; // refract-ignore: data-race -- which another shader needs
}

MAIN {
    Tile[local] = 0;
    GroupMemoryBarrierWithGroupSync();
    Tile[local] = In[id];
    Out[id] = Tile[local ^ 1]; // refract-ignore: data-race -- either value will do
    // refract-ignore(Data_Race, out-of-bounds)
    // It may take some lines to say why; a semicolon here ends nothing.
    Values[id] = 1 +
        Tile[local ^ 2] +
        Tile[local + 3];
    uint quiet = Tile[local ^ 4]; /* refract-ignore: data-race */
    uint loud = Tile[local ^ 8]; // open
    Flags[id] = quiet + loud;
    Scratch[id] = Tile[local ^ 16]; // refract-ignore: uninitialized
    Bytes.Store(4 * id, 1); // refract-ignore: race
    uint typed = Tile[local ^ 3]; // Refract-Ignore: Data-Race
    typed += Tile[local ^ 5]; // benign, refract: ignore data-race
    /*
     * refract-ignore: data-race
     * Either value will do; see above.
     */
    typed += Tile[local ^ 6];
    /* refract_ignore: data-race
       It goes on; and on. */
    typed += Tile[local ^ 7];
    // typed += Tile[0]; // refract-ignore: data-race
    typed += Tile[local ^ 9]; // Refract ignores nothing here.
    Bytes.Store(4 * id, typed);
    Canvas[uint2(local % 16, id / 16)] = 1; // Prose may speak of refract-ignore: data-race.
}
