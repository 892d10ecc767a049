//! Comparing and cropping images.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Result, ensure};
use image::{ImageFormat, ImageReader, Limits, Rgba, RgbaImage, imageops};
use serde::Serialize;
use ues_core::Problem;
use ues_workspace::files;

use super::Viewport;

/// By how much a channel may differ before its pixel does.
pub const THRESHOLD: u8 = 16;
/// Limit: Web pages | An image for `ues visual` | {bytes} | Refused
const MAX_BYTES: u64 = 64 << 20;
/// Limit: Web pages | A side of an image for `ues visual` | {} px | Refused
const MAX_SIDE: u32 = 16_384;

pub struct Picture(RgbaImage);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Bounds {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub width: u32,
    pub height: u32,
    pub different_pixels: u64,
    pub different_ratio: f64,
    /// Around all the pixels that differ.
    pub bounds: Option<Bounds>,
}

/// As it looks on white, so that the colour of what is transparent does not count.
fn seen(Rgba([red, green, blue, alpha]): &Rgba<u8>) -> [u32; 3] {
    [red, green, blue].map(|it| 255 - (255 - u32::from(*it)) * u32::from(*alpha) / 255)
}

fn differ(a: &Rgba<u8>, b: &Rgba<u8>, threshold: u8) -> bool {
    a != b && seen(a).iter().zip(seen(b)).any(|(a, b)| a.abs_diff(b) > threshold.into())
}

impl Picture {
    /// The format is told by the content, whatever the file is called.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (mut reader, mut limits) = (ImageReader::new(Cursor::new(bytes)).with_guessed_format()?, Limits::default());
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
        reader.limits(limits);
        Ok(Self(reader.decode()?.into_rgba8()))
    }

    pub fn read(file: &Path) -> Result<Self> {
        let read = || {
            let meta = std::fs::metadata(file)?;
            ensure!(meta.is_file() && meta.len() <= MAX_BYTES, "it is no file of up to {} MiB", MAX_BYTES >> 20);
            Self::decode(&std::fs::read(file)?)
        };
        let hint = format!("give a PNG, JPEG, GIF or WebP of up to {MAX_SIDE} px a side");
        Ok(read()
            .map_err(|why| Problem::new("bad-image", format!("{} cannot be read: {why}", file.display()), hint))?)
    }

    /// As JPEG if the file's name says so, and otherwise as PNG.
    pub fn write(&self, file: &Path) -> Result<()> {
        let mut bytes = Cursor::new(Vec::new());
        match ImageFormat::from_path(file) {
            Ok(ImageFormat::Jpeg) => {
                image::DynamicImage::from(self.0.clone()).into_rgb8().write_to(&mut bytes, ImageFormat::Jpeg)?
            }
            _ => self.0.write_to(&mut bytes, ImageFormat::Png)?,
        }
        files::rewrite(&std::path::absolute(file)?, bytes.get_ref())
    }

    pub(crate) fn viewport(&self) -> Option<Viewport> {
        Viewport::new(self.0.width(), self.0.height()).ok()
    }

    pub fn compare(&self, other: &Self, threshold: u8) -> Result<Comparison> {
        let ((width, height), theirs) = (self.0.dimensions(), other.0.dimensions());
        let message = format!("the images differ in size: {width}×{height} and {}×{}", theirs.0, theirs.1);
        let hint = "take both at one viewport, or cut one down with `ues visual crop`";
        ensure!((width, height) == theirs, Problem::new("different-sizes", message, hint));
        let (mut different_pixels, mut from, mut to) = (0_u64, (width, height), (0, 0));
        for ((x, y, _), _) in
            self.0.enumerate_pixels().zip(other.0.pixels()).filter(|((.., a), b)| differ(a, b, threshold))
        {
            different_pixels += 1;
            (from, to) = ((from.0.min(x), from.1.min(y)), (to.0.max(x + 1), to.1.max(y + 1)));
        }
        let bounds = (different_pixels > 0).then(|| Bounds {
            x: from.0,
            y: from.1,
            width: to.0 - from.0,
            height: to.1 - from.1,
        });
        let different_ratio = different_pixels as f64 / (f64::from(width) * f64::from(height)).max(1.0);
        Ok(Comparison { width, height, different_pixels, different_ratio, bounds })
    }

    /// This one in pale grey, with the pixels that differ in red.
    pub fn marking(&self, other: &Self, threshold: u8) -> Self {
        let mut marked = self.0.clone();
        for (pixel, theirs) in marked.pixels_mut().zip(other.0.pixels()) {
            let pale = u8::try_from(192 + seen(pixel).iter().sum::<u32>() / 12).unwrap_or(255);
            *pixel = Rgba(if differ(pixel, theirs, threshold) { [255, 0, 0, 255] } else { [pale, pale, pale, 255] });
        }
        Self(marked)
    }

    pub fn crop(&self, x: u32, y: u32, width: u32, height: u32) -> Result<Self> {
        let (own_width, own_height) = self.0.dimensions();
        let fits = |start: u32, length: u32, side: u32| length > 0 && start.saturating_add(length) <= side;
        let message = format!("{width}×{height} at {x},{y} is not inside the image, which is {own_width}×{own_height}");
        ensure!(
            fits(x, width, own_width) && fits(y, height, own_height),
            Problem::new("bad-range", message, "give a smaller part")
        );
        Ok(Self(imageops::crop_imm(&self.0, x, y, width, height).to_image()))
    }
}
