// A struct that holds resources is not legal SPIR-V until it has been optimized away.
Texture2D source : register(t0);
SamplerState linear_filter : register(s1);

struct Layer {
  Texture2D image;
  SamplerState filter;
};

float4 tint(Layer layer, float2 place) { return layer.image.Sample(layer.filter, place) * 0.5; }

float4 main(float2 place : TEXCOORD0) : SV_Target {
  Layer layer = {source, linear_filter};
  return tint(layer, place);
}
