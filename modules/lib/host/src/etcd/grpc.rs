//! One small gRPC call per connection: as much of HTTP/2 as that takes. A full client would bring an async runtime
//! into every upload.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::deadline::Deadline;
use crate::http::{Failure, crypto_provider};
use crate::net::{self, Unreachable};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;

const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;

/// HTTP/2's initial window, which is never widened. A list of a hundred members takes a sixth of it.
const ANSWER_LIMIT: u64 = 65_535;

pub struct Client(Arc<ClientConfig>);

impl Client {
    /// All three are PEM.
    pub fn new(ca: &[u8], certificate: &[u8], key: &[u8]) -> Result<Self, Failure> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca).flatten());
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| other("the client's key is not PEM"))?;
        let chain = CertificateDer::pem_slice_iter(certificate).flatten().collect();
        let mut config = ClientConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_root_certificates(roots).with_client_auth_cert(chain, key))
            .map_err(|error| Failure::from(&error))?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(Self(Arc::new(config)))
    }

    pub fn call(&self, host: &str, port: u16, path: &str, request: &[u8], limit: Duration) -> Result<Vec<u8>, Failure> {
        let deadline = Deadline::after(limit);
        let name = ServerName::try_from(host.to_owned()).map_err(|_| other("its host name is malformed"))?;
        let tls = ClientConnection::new(self.0.clone(), name).map_err(|error| Failure::from(&error))?;
        let mut stream = StreamOwned::new(tls, Timed { socket: net::connect(host, port, limit)?, deadline });
        send(&mut stream, &opening(path, request))?;
        receive(&mut stream)
    }
}

fn opening(path: &str, request: &[u8]) -> Vec<u8> {
    let headers = [
        (":method", "POST"),
        (":scheme", "https"),
        (":path", path),
        (":authority", "etcd"),
        ("content-type", "application/grpc"),
        ("te", "trailers"),
    ];
    let headers = loona_hpack::Encoder::new().encode(headers.map(|(name, value)| (name.as_bytes(), value.as_bytes())));
    let uncompressed_message = [&[0][..], &(request.len() as u32).to_be_bytes(), request].concat();
    [
        PREFACE.to_vec(),
        frame(SETTINGS, 0, 0, &[]),
        frame(HEADERS, END_HEADERS, 1, &headers),
        frame(DATA, END_STREAM, 1, &uncompressed_message),
    ]
    .concat()
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let [_, length @ ..] = (payload.len() as u32).to_be_bytes();
    [&length[..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

fn send(stream: &mut impl Write, bytes: &[u8]) -> Result<(), Failure> {
    stream.write_all(bytes).and_then(|()| stream.flush()).map_err(failure)
}

/// Anything but a whole message with the status OK is a failure, and so are padded or split headers, which Go's
/// servers do not send.
fn receive(stream: &mut (impl Read + Write)) -> Result<Vec<u8>, Failure> {
    let mut decoder = loona_hpack::Decoder::new();
    let (mut body, mut headers, mut received) = (Vec::new(), Vec::new(), 0);
    loop {
        let mut head = [0; 9];
        stream.read_exact(&mut head).map_err(failure)?;
        let [high, middle, low, kind, flags, ..] = head;
        let length = u32::from_be_bytes([0, high, middle, low]);
        received += u64::from(length) + 9;
        if received > ANSWER_LIMIT {
            return Err(other("its answer is too long, or is not HTTP/2"));
        }
        let mut payload = vec![0; length as usize];
        stream.read_exact(&mut payload).map_err(failure)?;
        match kind {
            DATA => body.extend(payload),
            HEADERS => headers.extend(decoder.decode(&payload).map_err(|_| other("its headers are malformed"))?),
            RST_STREAM => return Err(other("it broke off the call")),
            SETTINGS if flags & ACK == 0 => send(stream, &frame(SETTINGS, ACK, 0, &[]))?,
            PING if flags & ACK == 0 => send(stream, &frame(PING, ACK, 0, &payload))?,
            _ => {}
        }
        if matches!(kind, DATA | HEADERS) && flags & END_STREAM != 0 {
            break;
        }
    }
    let header =
        |name: &str| headers.iter().find(|it| it.0 == name.as_bytes()).map(|it| String::from_utf8_lossy(&it.1));
    if header("grpc-status").as_deref() != Some("0") {
        return Err(other(header("grpc-message").as_deref().unwrap_or("its answer is not gRPC")));
    }
    match body.split_first_chunk::<5>() {
        Some(([0, length @ ..], message)) if u32::from_be_bytes(*length) as usize == message.len() => {
            Ok(message.into())
        }
        _ => Err(other("its answer is cut short")),
    }
}

fn other(why: &str) -> Failure {
    Failure::Other(why.chars().take(300).collect())
}

fn failure(error: io::Error) -> Failure {
    match error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
        Some(tls) => tls.into(),
        None => Unreachable::from(error).into(),
    }
}

/// A socket with one deadline for all of its reads and writes.
struct Timed {
    socket: TcpStream,
    deadline: Deadline,
}

impl Timed {
    fn remaining(&self) -> io::Result<Duration> {
        Some(self.deadline.remaining()).filter(|left| !left.is_zero()).ok_or_else(|| io::ErrorKind::TimedOut.into())
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(Some(self.remaining()?))?;
        self.socket.read(buffer)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(self.remaining()?))?;
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::net::{Shutdown, TcpListener};
    use std::os::unix::net::UnixStream;

    use super::*;

    fn receive_from(bytes: &[u8]) -> Result<Vec<u8>, Failure> {
        let (mut server, mut client) = UnixStream::pair().unwrap();
        server.write_all(bytes).unwrap();
        server.shutdown(Shutdown::Write).unwrap();
        receive(&mut client)
    }

    fn trailers(status: &str, message: &str) -> Vec<u8> {
        let fields = [(&b"grpc-status"[..], status.as_bytes()), (b"grpc-message", message.as_bytes())];
        frame(HEADERS, END_HEADERS | END_STREAM, 1, &loona_hpack::Encoder::new().encode(fields))
    }

    #[test]
    fn takes_only_a_whole_answer() {
        let frames = [frame(SETTINGS, 0, 0, &[]), frame(DATA, 0, 1, &[0, 0, 0, 0, 2, 7]), frame(DATA, 0, 1, &[8])];
        let answer = [frames.concat(), trailers("0", "")].concat();
        assert_eq!(receive_from(&answer), Ok(vec![7, 8]));
        for end in 0..answer.len() {
            assert!(receive_from(&answer[..end]).is_err(), "{end}");
        }
        assert!(receive_from(&trailers("0", "")).is_err());
        assert!(receive_from(b"HTTP/1.1 415 Unsupported Media Type\r\n\r\n").is_err());
    }

    #[test]
    fn a_refusal_is_in_etcds_words() {
        let refusal = receive_from(&trailers("14", "etcdserver: unhealthy cluster"));
        assert_eq!(refusal, Err(other("etcdserver: unhealthy cluster")));
    }

    #[test]
    fn gives_up_on_a_server_that_accepts_and_never_answers() {
        let own = rcgen::generate_simple_self_signed(["node".into()]).unwrap();
        let (certificate, key) = (own.cert.pem(), own.signing_key.serialize_pem());
        let client = Client::new(certificate.as_bytes(), certificate.as_bytes(), key.as_bytes()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        assert_eq!(
            client.call("127.0.0.1", port, "/", &[], Duration::from_millis(100)),
            Err(Unreachable::TimedOut.into())
        );
    }
}
