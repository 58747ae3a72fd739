//! The release that this copy plays. nodelab/standin.py stamps it in, so one build serves every version.

const SIZE: usize = 1024;
/// Go's build info fills the section up to here. Then come our own fields, one a line.
const FIELDS: usize = 896;

#[repr(align(16))]
struct Section([u8; SIZE]);

#[unsafe(link_section = ".go.buildinfo")]
static STAMP: Section = {
    let mut bytes = [0; SIZE];
    let placeholder = b"<unstamped build info>";
    bytes.split_at_mut(placeholder.len()).0.copy_from_slice(placeholder);
    Section(bytes)
};

fn field(index: usize) -> &'static str {
    // The compiler must not fold in the unstamped bytes.
    let fields = &std::hint::black_box(&STAMP).0[FIELDS..];
    str::from_utf8(fields).unwrap_or_default().lines().nth(index).unwrap_or_default().trim_matches('\0')
}

pub fn release() -> &'static str {
    field(0)
}

pub fn commit() -> &'static str {
    field(1)
}

pub fn go() -> &'static str {
    field(2)
}

/// The release as image tags spell it.
pub fn tag() -> String {
    release().replace('+', "-")
}
