//! `shaderd verify`, `gc` and `remove`

use anyhow::Result;
use indicatif::HumanBytes;
use shaderd_proto::v1;

use super::{Count, Report};
use crate::cli::connect::connect_or_start;
use crate::cli::report::Format;

pub async fn verify(format: Format) -> Result<()> {
    let response = connect_or_start().await?.verify().await?;
    let mut text =
        format!("{} checked, {} damaged", Count(response.checked, "record"), response.damaged);
    if response.damaged > 0 {
        text += " and dropped";
    }
    if response.incomplete_programs > 0 {
        let programs = Count(response.incomplete_programs, "program");
        text +=
            &format!("\n{programs} lost code or facts: play, pre-warm or import to restore them");
    }
    format.print(&Report { response, text })
}

pub async fn gc(old_versions: bool, format: Format) -> Result<()> {
    let response = connect_or_start().await?.gc(v1::GcRequest { old_versions }).await?;
    let [freed, left] = [response.freed_bytes, response.disk_bytes].map(HumanBytes);
    format.print(&Report { response, text: format!("{freed} freed, {left} on disk") })
}

pub async fn remove(collection: &str, format: Format) -> Result<()> {
    let response = connect_or_start().await?.remove(collection).await?;
    let (programs, shaders) =
        (Count(response.programs, "program"), Count(response.shaders, "shader"));
    let text = format!("removed {programs}, and {shaders} that no other collection had");
    format.print(&Report { response, text })
}
