//! Buffers of pixels, whose layout a DRM fourcc names.

use anyhow::{Context, Result, ensure};
use drm_fourcc::DrmFourcc;

const BYTES_PER_PIXEL: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// The bytes of a pixel that hold red, green, blue and, if there is one, alpha.
    channels: &'static [usize],
}

/// A fourcc names the bits of a little-endian word from the top, so the bytes lie in the opposite order.
fn channels(format: DrmFourcc) -> Option<&'static [usize]> {
    Some(match format {
        DrmFourcc::Xrgb8888 => &[2, 1, 0],
        DrmFourcc::Argb8888 => &[2, 1, 0, 3],
        DrmFourcc::Xbgr8888 => &[0, 1, 2],
        DrmFourcc::Abgr8888 => &[0, 1, 2, 3],
        _ => return None,
    })
}

impl Picture {
    /// Reads the two sides of `640x480:XR24`. `None` if the first is no size.
    pub fn parse(size: &str, fourcc: &str) -> Result<Option<Self>> {
        let sides = size.split_once(['x', 'X']).and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
        let Some((width, height)) = sides else { return Ok(None) };
        ensure!(width > 0 && height > 0, "a picture cannot be empty");
        let code = fourcc.to_ascii_uppercase().into_bytes().try_into().ok().map(u32::from_le_bytes);
        let channels = code.and_then(|code| channels(code.try_into().ok()?));
        let channels = channels.with_context(|| format!("the format `{fourcc}` is not XR24, AR24, XB24 or AB24"))?;
        Ok(Some(Self { width, height, channels }))
    }

    /// In bytes.
    pub fn size(self) -> u64 {
        (u64::from(self.width) * u64::from(self.height)).saturating_mul(BYTES_PER_PIXEL)
    }

    /// Puts an image's texels, which have red first, in this layout.
    pub fn arrange(self, texels: &mut [[u8; 4]]) {
        texels.iter_mut().for_each(|texel| texel.swap(0, self.channels[0]));
    }

    pub fn png(self, pixels: &[u8]) -> Result<Vec<u8>> {
        let pixels = pixels.as_chunks::<4>().0.iter();
        let samples: Vec<_> = pixels.flat_map(|pixel| self.channels.iter().map(|&byte| pixel[byte])).collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(if self.channels.len() == 4 { png::ColorType::Rgba } else { png::ColorType::Rgb });
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&samples)?;
        writer.finish()?;
        Ok(file)
    }
}
