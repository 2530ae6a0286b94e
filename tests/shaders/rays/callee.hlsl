// dxc -T lib_6_5 -enable-16bit-types -Fo callee.dxil callee.hlsl
// Calls itself `steps` deep, and adds the dispatch's depth to every word each time, through a function of caller.hlsl.
struct Argument { uint words[40]; uint16_t steps; };
uint increment(uint x);
[shader("callable")] void descend(inout Argument argument) {
  if (!argument.steps) return;
  [loop] for (uint i = 0; i < 40; i++) argument.words[i] = increment(argument.words[i]);
  argument.steps--;
  CallShader(0, argument);
  argument.steps++;
}
