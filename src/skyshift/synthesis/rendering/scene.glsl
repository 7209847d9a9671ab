// engine.py defines a stage (VERTEX or FRAGMENT) and a job (SHADOWS, PARTS, GROUND or IDS).

uniform mat4 view;
uniform mat3x2 shadow_plan, from_plan;
uniform vec3 eye, sun;
uniform float direct, headroom, bias, ceiling;

// Where on the ground a point's shadow falls, and a depth that grows downwards.
vec3 along_sun(vec3 point) {
    vec2 below = point.xy - sun.xy * point.z / sun.z;
    return vec3(shadow_plan * vec3(below, 1), 0.99 * (1 - point.z / ceiling));
}

#if defined VERTEX && defined GROUND

in vec2 corner;
out vec2 texel;
out vec3 sunward;

void main() {
    vec3 point = vec3(from_plan * vec3(corner, 1), 0);
    texel = corner;
    sunward = along_sun(point);
    gl_Position = view * vec4(point, 1);
}

#elif defined VERTEX

in vec3 corner, tint, size;
in vec4 place, slant, top, side;
in float on_top, id;
out vec3 point, paint;
flat out vec2 mottle;
flat out float instance;

void main() {
    vec2 plan = corner.xy * size.xy * mix(vec2(1), slant.xy, corner.z) + slant.zw * corner.z;
    float c = cos(place.w), s = sin(place.w);
    point = place.xyz + vec3(mat2(c, s, -s, c) * plan, corner.z * size.z);
    paint = tint * mix(side.rgb, top.rgb, on_top);
    mottle = vec2(top.a, side.a);
    instance = id;
#if defined SHADOWS
    gl_Position = vec4(along_sun(point) * 2 - 1, 1);
#elif defined IDS
    // Rigging is moved out of view.
    gl_Position = id < 0 ? vec4(2, 2, 2, 1) : view * vec4(point, 1);
#else
    gl_Position = view * vec4(point, 1);
#endif
}

#else

uniform sampler2DShadow shadows;
uniform sampler2D stains, colours;
out vec4 pixel;

// Level ground in the sun gets 1. Shade is lit by the sky, so it is a little blue.
vec3 lit(float sky, float sunshine) {
    return headroom * ((1 - direct) * sky * vec3(0.96, 1, 1.06) + direct * sunshine
        + sunshine * (1 - direct) * vec3(0.04, 0, -0.06));
}

#if defined GROUND

in vec2 texel;
in vec3 sunward;

void main() {
    vec4 ground = texture(colours, texel);
    pixel = vec4(ground.rgb * lit(ground.a, texture(shadows, sunward)), 1);
}

#else

in vec3 point, paint;
flat in vec2 mottle;
flat in float instance;

void main() {
#if defined PARTS
    vec3 normal = normalize(cross(dFdx(point), dFdy(point)));
    normal = faceforward(normal, point - eye, normal);
    float facing = min(max(dot(normal, sun), 0) / sun.z, 1.5);
    float sunshine = facing * texture(shadows, along_sun(point + normal * bias));
    float stain = 1 + 8 * mottle.x * (texture(stains, point.xy * mottle.y).r - 0.5);
    pixel = vec4(paint * stain * lit(0.8 + 0.2 * normal.z, sunshine), 1);
#elif defined IDS
    if (point.z < 0) discard;
    pixel = vec4(mod(instance, 256), floor(instance / 256), 0, 0) / 255;
#endif
}

#endif
#endif
