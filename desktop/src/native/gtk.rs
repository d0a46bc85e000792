//! The dialogs on Linux, built directly with GTK. Tauri's dialog plugin will not do: in its dialog
//! Enter means Allow, the app cannot close it, and long text pushes the buttons off the screen.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use gtk::prelude::*;
use gtk::{Align, MessageDialog, ResponseType, gdk, glib, pango};
use tauri::AppHandle;
use workgate_ipc_proto::ApprovalAnswer;

use super::DialogContent;

/// A key or a click that comes sooner than this after the dialog appears was meant for something
/// else.
const MIN_READING_TIME: Duration = Duration::from_secs(1);

const COUNTDOWN_INTERVAL: Duration = Duration::from_millis(250);

const DENY: ResponseType = ResponseType::Reject;
const ALLOW: ResponseType = ResponseType::Accept;
const ALWAYS: ResponseType = ResponseType::Apply;

thread_local! {
    /// The approval dialog that is open. Only the main thread uses this, as GTK requires.
    static OPEN_DIALOG: RefCell<Option<MessageDialog>> = const { RefCell::new(None) };
}

/// Opens the approval dialog in place of any open one. It calls `on_answer` on the main thread when
/// the person answers; closing the dialog counts as denying.
pub fn show_approval_dialog(
    app: &AppHandle,
    content: DialogContent,
    on_answer: impl Fn(ApprovalAnswer) + Send + 'static,
) {
    on_main_thread(app, move || {
        close_open_dialog();
        let dialog = build_dialog(content);
        dialog.connect_response(move |dialog, response| {
            // A dialog that the app itself has closed must not count as the person's answer.
            if OPEN_DIALOG.with_borrow(|open| open.as_ref() == Some(dialog)) {
                close_open_dialog();
                on_answer(match response {
                    ALLOW => ApprovalAnswer::Once,
                    ALWAYS => ApprovalAnswer::Always,
                    _ => ApprovalAnswer::Deny,
                });
            }
        });

        dialog.show_all();
        dialog.present();
        OPEN_DIALOG.set(Some(dialog));
    });
}

/// Closes the open approval dialog, if there is one, without answering its request.
pub fn close_approval_dialog(app: &AppHandle) {
    on_main_thread(app, close_open_dialog);
}

/// Lets the person choose a folder, and blocks until they have chosen or cancelled. It must not be
/// called on the main thread, which runs the chooser.
pub fn pick_folder(app: &AppHandle) -> Option<PathBuf> {
    let (sender, receiver) = mpsc::channel();
    on_main_thread(app, move || {
        let action = gtk::FileChooserAction::SelectFolder;
        let chooser = gtk::FileChooserNative::new(
            Some("Add a folder"),
            gtk::Window::NONE,
            action,
            None,
            None,
        );
        glib::spawn_future_local(async move {
            let is_chosen = chooser.run_future().await == ResponseType::Accept;
            let _ = sender.send(chooser.filename().filter(|_| is_chosen));
        });
    });
    receiver.recv().ok().flatten()
}

fn close_open_dialog() {
    if let Some(dialog) = OPEN_DIALOG.take() {
        dialog.hide();
        dialog.close();
    }
}

fn build_dialog(content: DialogContent) -> MessageDialog {
    let dialog = MessageDialog::builder()
        .title("Workgate approval")
        .text(format!("<big><b>{}</b></big>", glib::markup_escape_text(&content.heading)))
        .use_markup(true)
        .window_position(gtk::WindowPosition::CenterAlways)
        .skip_taskbar_hint(false)
        .urgency_hint(true)
        .build();
    dialog.set_keep_above(true);

    let deny = dialog.add_button("Deny", DENY);
    let always = content.offers_always.then(|| dialog.add_button("Always allow", ALWAYS));
    let allow = dialog.add_button("Allow", ALLOW);
    // The buttons that allow cannot take the focus, so neither Enter nor Space can press them.
    for button in always.iter().chain([&allow]) {
        button.set_can_focus(false);
    }

    let shortcuts = gtk::AccelGroup::new();
    let (key, modifiers) = gtk::accelerator_parse("<Control><Alt>y");
    allow.add_accelerator("clicked", &shortcuts, key, modifiers, gtk::AccelFlags::empty());
    dialog.add_accel_group(&shortcuts);
    dialog.set_default_response(DENY);

    let body: gtk::Box = dialog.message_area().downcast().expect("the message area is a box");
    body.set_margin_top(16);
    body.add(&facts_grid(&content));
    body.add(&details_view(&content));
    body.add(&countdown_label(content));

    deny.grab_focus();
    let allow_buttons = always.into_iter().chain([allow]).collect();
    ignore_early_input(&dialog, allow_buttons);
    dialog
}

/// Disables the buttons that allow, and swallows every key, until the dialog has been on the screen
/// for [`MIN_READING_TIME`].
fn ignore_early_input(dialog: &MessageDialog, allow_buttons: Vec<gtk::Widget>) {
    for button in &allow_buttons {
        button.set_sensitive(false);
    }

    // The buttons are enabled together, so any one of them tells whether the time is up.
    let first_button = allow_buttons[0].clone();
    dialog.connect_key_press_event(move |_, _: &gdk::EventKey| {
        if first_button.is_sensitive() {
            glib::Propagation::Proceed
        } else {
            glib::Propagation::Stop
        }
    });

    dialog.connect_map_event(move |_, _| {
        let allow_buttons = allow_buttons.clone();
        glib::timeout_add_local_once(MIN_READING_TIME, move || {
            for button in &allow_buttons {
                button.set_sensitive(true);
            }
        });
        glib::Propagation::Proceed
    });
}

/// Builds the table of facts. A long value is shortened in the middle, and is whole in its tooltip.
fn facts_grid(content: &DialogContent) -> gtk::Grid {
    let grid = gtk::Grid::builder().row_spacing(4).column_spacing(14).build();
    for (row, (name, value)) in (0..).zip(&content.facts) {
        let name_label = gtk::Label::builder().label(*name).halign(Align::End).build();
        name_label.style_context().add_class("dim-label");
        let value_label = gtk::Label::builder()
            .label(value)
            .tooltip_text(value)
            .xalign(0.0)
            .hexpand(true)
            .ellipsize(pango::EllipsizeMode::Middle)
            .max_width_chars(1)
            .build();
        grid.attach(&name_label, 0, row, 1, 1);
        grid.attach(&value_label, 1, row, 1, 1);
    }
    grid
}

/// Builds a scrolling box of a fixed size, which shows the command and its consequences.
fn details_view(content: &DialogContent) -> gtk::ScrolledWindow {
    let view = gtk::TextView::builder()
        .editable(false)
        .cursor_visible(false)
        .wrap_mode(gtk::WrapMode::WordChar)
        .pixels_below_lines(6)
        .left_margin(12)
        .right_margin(12)
        .top_margin(10)
        .build();

    let buffer = view.buffer().expect("a view has a buffer");
    let command = match &content.command {
        Some(line) => format!("{line}\n"),
        None => String::new(),
    };
    buffer.set_text(&format!("{command}{}", content.consequences));

    let command_style = gtk::TextTag::builder().family("monospace").weight(700).build();
    buffer.tag_table().expect("a buffer has tags").add(&command_style);
    let command_end = buffer.iter_at_offset(command.chars().count() as i32);
    buffer.apply_tag(&command_style, &buffer.start_iter(), &command_end);

    gtk::ScrolledWindow::builder()
        .child(&view)
        .width_request(540)
        .height_request(190)
        .shadow_type(gtk::ShadowType::In)
        .overlay_scrolling(false)
        .build()
}

/// Builds a label that counts down to the request's expiry. Its timer stops when the label is gone.
fn countdown_label(content: DialogContent) -> gtk::Label {
    let text = move || format!("{} Ctrl+Alt+Y allows it once.", content.time_left_text());
    let label = gtk::Label::new(Some(&text()));
    label.style_context().add_class("dim-label");

    let weak_label = label.downgrade();
    glib::timeout_add_local(COUNTDOWN_INTERVAL, move || {
        let Some(label) = weak_label.upgrade() else { return glib::ControlFlow::Break };
        label.set_text(&text());
        glib::ControlFlow::Continue
    });
    label
}

fn on_main_thread(app: &AppHandle, work: impl FnOnce() + Send + 'static) {
    // Scheduling the work fails only while the app is quitting.
    let _ = app.run_on_main_thread(work);
}
