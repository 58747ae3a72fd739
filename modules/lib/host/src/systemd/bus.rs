//! Method calls on a D-Bus socket, one at a time. zbus builds and decodes the messages.
//!
//! zbus's own connection cannot serve systemd's private socket: it panics on the sender that systemd names there.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use zbus::Message;
use zbus::zvariant::serialized::{Context, Data};
use zbus::zvariant::{Endian, OwnedValue, Type};

use crate::deadline::{Deadline, within};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const MESSAGE_LIMIT: usize = 16 << 20;

const FIXED_HEADER: usize = 16;
const METHOD_RETURN: u8 = 2;
const ERROR: u8 = 3;
const REPLY_SERIAL: u8 = 5;

/// Byte order, kind, flags, protocol version, body length, serial, and the other fields by their codes.
type Header = (u8, u8, u8, u8, u32, u32, Vec<(u8, OwnedValue)>);

pub struct Bus(UnixStream);

pub struct Reply {
    body: Vec<u8>,
    endian: Endian,
}

impl Bus {
    pub fn open(socket: &'static str) -> io::Result<Self> {
        let stream = within(CONNECT_LIMIT, move || UnixStream::connect(socket)).ok_or(io::ErrorKind::TimedOut)??;
        stream.set_read_timeout(Some(CONNECT_LIMIT))?;
        stream.set_write_timeout(Some(CONNECT_LIMIT))?;
        // All at once, as systemctl does: systemd can overlook a call that arrives together with BEGIN.
        (&stream).write_all(b"\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n")?;
        // Unbuffered, as messages may follow the last line at once.
        let mut lines = BufReader::with_capacity(1, (&stream).take(1024)).lines();
        match [lines.next().transpose()?, lines.next().transpose()?] {
            [_, Some(line)] if line.starts_with("OK ") => Ok(Self(stream)),
            _ => Err(io::Error::new(io::ErrorKind::PermissionDenied, "the connection was not accepted")),
        }
    }

    pub fn call(&self, call: zbus::Result<Message>, limit: Duration) -> io::Result<Reply> {
        let (call, deadline) = (call.map_err(io::Error::other)?, Deadline::after(limit));
        (&self.0).write_all(call.data())?;
        loop {
            let ((_, kind, _, _, _, _, fields), reply) = self.receive(deadline)?;
            let answers = BTreeMap::from_iter(fields).get(&REPLY_SERIAL).and_then(|serial| u32::try_from(serial).ok());
            match kind {
                _ if answers != Some(call.primary_header().serial_num().get()) => {}
                METHOD_RETURN => return Ok(reply),
                ERROR => return Err(io::Error::other(reply.decode::<String>()?)),
                _ => {}
            }
        }
    }

    fn receive(&self, deadline: Deadline) -> io::Result<(Header, Reply)> {
        let mut bytes = vec![0; FIXED_HEADER];
        self.read(&mut bytes, deadline)?;
        let endian = if bytes[0] == b'B' { Endian::Big } else { Endian::Little };
        let [body_length, fields_length] = [4, 12].map(|offset| endian.read_u32(&bytes[offset..]) as usize);
        let body_start = (FIXED_HEADER + fields_length).next_multiple_of(8);
        if body_start + body_length > MESSAGE_LIMIT {
            return Err(io::Error::other("a message is too large"));
        }
        bytes.resize(body_start + body_length, 0);
        self.read(&mut bytes[FIXED_HEADER..], deadline)?;
        let body = bytes.split_off(body_start);
        Ok((decode(&bytes, endian)?, Reply { body, endian }))
    }

    fn read(&self, buffer: &mut [u8], deadline: Deadline) -> io::Result<()> {
        let no_answer = || io::Error::new(io::ErrorKind::TimedOut, "there was no answer in time");
        self.0.set_read_timeout(Some(deadline.remaining())).map_err(|_| no_answer())?;
        (&self.0).read_exact(buffer).map_err(|it| if it.kind() == io::ErrorKind::WouldBlock { no_answer() } else { it })
    }
}

impl Reply {
    pub fn decode<T: serde::de::DeserializeOwned + Type>(&self) -> io::Result<T> {
        decode(&self.body, self.endian)
    }
}

fn decode<T: serde::de::DeserializeOwned + Type>(bytes: &[u8], endian: Endian) -> io::Result<T> {
    let data = Data::new(bytes, Context::new_dbus(endian, 0));
    data.deserialize().map(|(value, _)| value).map_err(io::Error::other)
}
