//! The caller's functions that receive messages and reports.

use std::ffi::{c_char, c_void};

use spv_opt::khronos::{Code, Message, Position};

use crate::boundary::c_string;

/// `spv_message_level_t`
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum Level {
    InternalError = 1,
    Error,
    Warning,
    Info,
}

/// What a callback gets back. The caller sees to it that any thread which runs the object may use it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct UserData(*mut c_void);

unsafe impl Send for UserData {}
unsafe impl Sync for UserData {}

pub(crate) type PlainConsumer = unsafe extern "C" fn(Level, *const c_char, &Position, *const c_char);
pub(crate) type ClosureConsumer = unsafe extern "C" fn(UserData, Level, *const c_char, &Position, *const c_char);
pub(crate) type Release = unsafe extern "C" fn(UserData);

/// Where messages go.
#[derive(Default)]
pub(crate) enum Consumer {
    #[default]
    Nowhere,
    Plain(PlainConsumer),
    Closure(Option<ClosureConsumer>, UserData, Option<Release>),
}

impl Consumer {
    pub(crate) fn say(&self, level: Level, message: &Message) {
        let source = c"input".as_ptr();
        let text = c_string(&message.text);
        match *self {
            Consumer::Plain(consume) => unsafe { consume(level, source, &message.position, text.as_ptr()) },
            Consumer::Closure(Some(consume), data, _) => unsafe {
                consume(data, level, source, &message.position, text.as_ptr());
            },
            _ => {}
        }
    }

    pub(crate) fn fail(&self, message: &Message) {
        self.say(if message.code == Code::Internal { Level::InternalError } else { Level::Error }, message);
    }

    pub(crate) fn inform(&self, text: &str) {
        self.say(Level::Info, &Message::new(Code::Internal, text));
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        if let Consumer::Closure(_, data, Some(release)) = *self {
            unsafe { release(data) };
        }
    }
}

pub(crate) type Write = unsafe extern "C" fn(UserData, *const u8, usize);

/// Where a report goes.
#[derive(Clone, Copy)]
pub(crate) struct Writer(pub Write, pub UserData);

impl Writer {
    pub(crate) fn write(self, text: &str) {
        unsafe { self.0(self.1, text.as_ptr(), text.len()) };
    }
}
