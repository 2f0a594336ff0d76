//! Maxwell cases under other fixed-function state than the corpus's.

use serde_json::json;

use crate::changed::Changed;
use crate::rig::Rig;

/// Both the target and the 2D textures are of this many bytes a texel, bar the shadow map.
const TEXEL_BYTES: usize = 16;

/// Repeats each texel and each row.
fn doubled(image: &[u8], row_bytes: usize, texel_bytes: usize) -> Vec<u8> {
    let widened =
        |row: &[u8]| row.chunks(texel_bytes).flat_map(|texel| texel.repeat(2)).collect::<Vec<_>>();
    image.chunks(row_bytes).flat_map(|row| widened(row).repeat(2)).collect()
}

/// The case as an emulator would run it at twice the guest's resolution.
fn upscaled(name: &str) -> Changed {
    let mut textures = Vec::new();
    let mut case = Changed::new(name).json("inputs/inputs.json", |inputs| {
        let flat = inputs["textures"].as_array_mut().unwrap().iter_mut();
        for texture in flat.filter(|texture| texture["type"].as_str().unwrap().starts_with("2d")) {
            textures.push(texture.clone());
            for side in ["width", "height"] {
                texture[side] = (2 * texture[side].as_u64().unwrap()).into();
            }
        }
        (inputs["target"]["width"], inputs["target"]["height"]) = (64.into(), 64.into());
    });
    for texture in textures {
        let [width, height, layers, levels] = ["width", "height", "layers", "levels"]
            .map(|key| texture[key].as_u64().unwrap() as usize);
        let texel_bytes = if texture["format"] == "D32_SFLOAT" { 4 } else { TEXEL_BYTES };
        case = case.bytes(&format!("inputs/{}", texture["file"].as_str().unwrap()), |bytes| {
            let original = std::mem::take(bytes);
            let mut rest = &original[..];
            for level in 0..levels {
                let row_bytes = (width >> level) * texel_bytes;
                let image = rest.split_off(..row_bytes * (height >> level) * layers).unwrap();
                bytes.extend(doubled(image, row_bytes, texel_bytes));
            }
        });
    }
    case.case(|json| json["pipeline"]["render_scale"] = 2.into())
        .expected(|target| *target = doubled(target, 32 * TEXEL_BYTES, TEXEL_BYTES))
}

#[test]
fn the_same_modules_fetch_and_measure_in_the_guests_texels_at_twice_the_resolution() {
    let rig = Rig::new();
    for name in ["uam/texture_fetch", "uam/texture_size"] {
        Changed::new(name).assert_passes(&rig);
        let translations = rig.shaderd(&["stats"])["translations"].clone();
        upscaled(name).assert_passes(&rig);
        assert_eq!(rig.shaderd(&["stats"])["translations"], translations);
    }
}

#[test]
fn the_alpha_tests_comparison_makes_a_variant_and_its_reference_none() {
    let rig = Rig::new();
    // Here alpha is 1/w, which lies between 0.5 and 1.
    for (comparison, reference, entries) in
        [("less", 0.8, 2), ("less", 0.6, 2), ("greater", 0.8, 3)]
    {
        let test = json!({ "comparison": comparison, "reference": reference });
        Changed::new("uam/frag_coord")
            .case(|json| json["pipeline"]["alpha_test"] = test)
            .pixels(
                |pixel| {
                    if (pixel[3] < reference) == (comparison == "less") { pixel } else { [0.0; 4] }
                },
            )
            .assert_passes(&rig);
        assert_eq!(rig.shaderd(&["stats"])["entries"], entries);
    }
}

#[test]
fn a_lower_left_origin_counts_rows_from_the_bottom() {
    Changed::new("uam/frag_coord")
        .case(|json| json["pipeline"]["window_origin"] = "lower_left".into())
        .pixels(|[x, y, z, w]| [x, 32.0 - y, z, w])
        .assert_passes(&Rig::new());
}

#[test]
fn a_depth_range_from_minus_one_is_halved() {
    Changed::new("uam/frag_coord")
        .case(|json| json["pipeline"]["depth_mode"] = "minus_one_to_one".into())
        .pixels(|[x, y, z, w]| [x, y, (z + 1.0) / 2.0, w])
        .assert_passes(&Rig::new());
}
