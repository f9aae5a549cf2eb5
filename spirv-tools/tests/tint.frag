#version 450
layout(binding = 0) uniform sampler2D source;
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;

vec4 tint(sampler2D image, float strength) {
  if (strength <= 0) return vec4(0);
  return texture(image, place) * strength;
}

void main() {
  color = vec4(0);
  for (int step = 0; step < 2; step++) color += tint(source, step);
}
