//! What tells one build's output from another's. `build.rs` computes it.

use shaderd_guest::Guest;

/// 16 hex digits that change with the sources and locked dependencies of `guest`'s translator.
pub fn fingerprint(guest: Guest) -> &'static str {
    match guest {
        Guest::D3d => env!("SHADERD_FINGERPRINT_d3d"),
        Guest::Dxil => env!("SHADERD_FINGERPRINT_dxil"),
        Guest::Maxwell => env!("SHADERD_FINGERPRINT_maxwell"),
        Guest::Rdna2 => env!("SHADERD_FINGERPRINT_rdna2"),
    }
}
