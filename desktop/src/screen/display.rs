//! Takes screenshots of the primary monitor, scaled to the size at which a model sees them, and
//! maps their points back to positions on the desktop.

use std::io::Cursor;

use base64::Engine;
use workgate_ipc_proto::Point;
use xcap::Monitor;
use xcap::image::{DynamicImage, ImageFormat};

use super::ScreenResult;

/// The limit on a screenshot's longer side. Model providers shrink a larger picture, after which
/// the points that the model names would be off.
const MAX_SIDE_PIXELS: f32 = 1366.0;

/// The primary monitor, with the scale between it and its screenshots.
pub struct Display {
    monitor: Monitor,
    /// The width of a screenshot, in pixels.
    pub width: u32,
    /// The height of a screenshot, in pixels.
    pub height: u32,
    /// The monitor's left edge, in desktop units.
    left: f32,
    /// The monitor's top edge, in desktop units.
    top: f32,
    /// The size of one pixel of a screenshot, in desktop units.
    pixel_size: f32,
}

/// A position in desktop units, which are the units that the system uses for the pointer and for
/// windows.
#[derive(Clone, Copy)]
pub struct DesktopPosition {
    pub x: i32,
    pub y: i32,
}

impl Display {
    /// Measures the primary monitor, or the first monitor if none is marked as primary.
    pub fn primary() -> ScreenResult<Self> {
        if cfg!(target_os = "linux") && std::env::var_os("WAYLAND_DISPLAY").is_some() {
            return Err("Wayland lets no program steer the others; it needs an X11 session".into());
        }
        let monitors = Monitor::all()?.into_iter();
        let monitor = monitors.min_by_key(|monitor| !monitor.is_primary().unwrap_or(false));
        let monitor = monitor.ok_or("there is no monitor")?;

        // On X11 a monitor is measured in scaled units, but the pointer in pixels.
        let scale = if cfg!(target_os = "linux") { monitor.scale_factor()? } else { 1.0 };
        let width = monitor.width()? as f32 * scale;
        let height = monitor.height()? as f32 * scale;
        let pixel_size = (width.max(height) / MAX_SIDE_PIXELS).max(1.0);

        Ok(Self {
            width: (width / pixel_size).round() as u32,
            height: (height / pixel_size).round() as u32,
            left: monitor.x()? as f32 * scale,
            top: monitor.y()? as f32 * scale,
            monitor,
            pixel_size,
        })
    }

    /// Returns the position on the desktop of the centre of a screenshot's pixel.
    pub fn position_of(&self, point: Point) -> DesktopPosition {
        let convert =
            |edge: f32, pixel: u32| (edge + (pixel as f32 + 0.5) * self.pixel_size).floor() as i32;
        DesktopPosition { x: convert(self.left, point.x), y: convert(self.top, point.y) }
    }

    /// Takes a screenshot, and returns it as a PNG in base64.
    pub fn capture(&self) -> ScreenResult<String> {
        let mut picture = DynamicImage::from(self.monitor.capture_image()?);
        if (picture.width(), picture.height()) != (self.width, self.height) {
            picture = picture.thumbnail_exact(self.width, self.height);
        }

        let mut png = Cursor::new(Vec::new());
        picture.into_rgb8().write_to(&mut png, ImageFormat::Png)?;
        Ok(base64::prelude::BASE64_STANDARD.encode(png.into_inner()))
    }
}
