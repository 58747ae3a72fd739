//! Requests to the release server: redirects, and the meaning of each answer.

use std::io;
use std::time::Duration;

use host::deadline::{self, Deadline};
use host::http::{self, Client};
use host::net::Unreachable;
use host::root::{FILE_LIMIT, read_limited};
use protocol::{Failure, Run};
use rke2::{Version, faults, secrets};

use crate::options::Options;
use crate::retry::{Retries, Setback, retry_after};
use crate::route::{self, Proxies};
use crate::url::Url;

const REDIRECT_LIMIT: usize = 10;

pub type Response = ureq::http::Response<ureq::Body>;

pub struct Remote {
    trusted: Vec<u8>,
    proxies: Proxies,
    silence: Duration,
    deadline: Deadline,
    pub retries: Retries,
}

impl Remote {
    pub fn new(options: &Options, deadline: Deadline, run: &Run) -> Result<Self, Failure> {
        let environment = route::proxy_variables();
        let given = [&options.url, &options.channel_url].into_iter().chain(&options.proxy);
        run.hide(given.chain(environment.values()).flat_map(|url| secrets::in_setting("proxy", url)));
        Ok(Self {
            trusted: route::trusted(options.ca_file.as_deref())?,
            proxies: Proxies::new(options.proxy.as_deref(), &environment),
            silence: Duration::from_secs(options.timeout.into()),
            deadline,
            retries: Retries::new(options.retries, deadline),
        })
    }

    /// A channel redirects to its release, whose page is not fetched, or is a plain file that holds the version.
    pub fn channel(&self, base: &Url, channel: &str) -> Result<Version, Failure> {
        let url = base.child(channel.trim());
        let named = |url: &Url| url.last_segment().parse::<Version>().ok();
        self.persist(&url, || {
            let version = match self.follow(&url, 0, |next| named(next).is_some())? {
                (page, None) => named(&page),
                (_, Some(response)) => String::from_utf8_lossy(&self.body(response)?).parse().ok(),
            };
            let finding = || faults::ARTIFACT_DOWNLOAD.error(format!("{url} names no release"));
            Ok(version.ok_or_else(|| finding().remedy("Check `channel` and `channel_url`, or give `version`."))?)
        })
    }

    pub fn small_file(&self, url: &Url) -> Result<Vec<u8>, Failure> {
        self.persist(url, || self.body(self.get(url, 0)?))
    }

    /// The status is 200 or, with an offset, 206 or 416.
    pub fn get(&self, url: &Url, offset: u64) -> Result<Response, Setback> {
        let (_, response) = self.follow(url, offset, |_| false)?;
        response.ok_or_else(|| Setback::passing("no answer"))
    }

    fn persist<T>(&self, url: &Url, attempt: impl Fn() -> Result<T, Setback>) -> Result<T, Failure> {
        let mut retries = self.retries;
        loop {
            match attempt() {
                Ok(done) => return Ok(done),
                Err(setback) => retries.wait(url, setback)?,
            }
        }
    }

    /// Follows redirects to an answer, or to an address that is enough in itself.
    fn follow(
        &self,
        start: &Url,
        offset: u64,
        is_enough: impl Fn(&Url) -> bool,
    ) -> Result<(Url, Option<Response>), Setback> {
        let refuse = |why: String| faults::ARTIFACT_DOWNLOAD.error(format!("cannot download {start}: {why}"));
        let mut url = start.clone();
        for _ in 0..=REDIRECT_LIMIT {
            let response = self.request(start, &url, offset)?;
            match response.status().as_u16() {
                200 => return Ok((url, Some(response))),
                206 | 416 if offset > 0 => return Ok((url, Some(response))),
                301..=303 | 307 | 308 => {}
                _ => return Err(refusal(start, &url, &response)),
            }
            let next = header(&response, "Location").and_then(|location| url.redirected(location));
            let next = next.ok_or_else(|| refuse(format!("{} redirects to no usable address", url.origin())))?;
            if is_enough(&next) {
                return Ok((next, None));
            }
            if url.is_https && !next.is_https {
                let finding = refuse(format!("it redirects from https to {}", next.origin()));
                return Err(finding.remedy("Have the server redirect to an https address.").into());
            }
            url = next;
        }
        Err(refuse(format!("more than {REDIRECT_LIMIT} redirects")).into())
    }

    fn request(&self, start: &Url, url: &Url, offset: u64) -> Result<Response, Setback> {
        let proxy = self.proxies.to(url);
        let mut way = url.origin();
        if let Some(proxy) = proxy {
            way += &format!(
                " through the proxy {}",
                Url::from_option("the proxy", proxy).map_err(Setback::Lasting)?.origin()
            );
        }
        let lasting = |why: &dyn ToString| {
            faults::ARTIFACT_DOWNLOAD.error(format!("cannot download {start}: {way}: {}", why.to_string()))
        };
        let client = Client::new(http::Options {
            ca: Some(self.trusted.clone()),
            proxy: proxy.map(str::to_owned),
            authorization: url.authorization(),
            ..http::Options::default()
        });
        let client = client.map_err(|why| lasting(&why))?;
        client.stream(&url.with_query(), offset, self.silence, self.deadline.remaining()).map_err(|error| match error {
            ureq::Error::ConnectProxyFailed(why) if why.contains("responded 4") && !why.contains("429") => {
                lasting(&why).remedy("Check the proxy's credentials, and that it allows CONNECT to that port.").into()
            }
            ureq::Error::ConnectProxyFailed(why) => Setback::passing(format!("{way}: {why}")),
            error => match http::Failure::from(error) {
                http::Failure::Unreachable(why) => Setback::passing(format!("{way}: {why}")),
                why @ http::Failure::Untrusted => {
                    lasting(&why).remedy("Give that CA's certificate as `ca_file`.").into()
                }
                why => lasting(&why).into(),
            },
        })
    }

    fn body(&self, response: Response) -> Result<Vec<u8>, Setback> {
        read_limited(response.into_body().into_reader(), FILE_LIMIT).map_err(|error| self.interruption(error))
    }

    /// Why a body ended early.
    pub fn interruption(&self, error: io::Error) -> Setback {
        Setback::passing(match http::Failure::from(ureq::Error::from(error)) {
            _ if self.deadline.has_passed() => "the transfer was still running".to_owned(),
            http::Failure::Unreachable(Unreachable::TimedOut) => {
                format!("the transfer stalled for {} s", self.silence.as_secs())
            }
            why => format!("the transfer was cut ({why})"),
        })
    }
}

fn refusal(start: &Url, url: &Url, response: &Response) -> Setback {
    let why = format!("{} answers HTTP {}", url.origin(), response.status());
    let summary = format!("cannot download {start}: {why}");
    match response.status().as_u16() {
        408 | 429 | 500..=599 => {
            let pause = header(response, "Retry-After").and_then(|header| retry_after(header, deadline::now()));
            Setback::Passing { why, pause: pause.unwrap_or_default() }
        }
        404 | 410 => faults::ARTIFACT_MISSING
            .error(summary)
            .remedy("Check the address, the version or channel, and that the server has this file.")
            .into(),
        401 | 403 => {
            faults::ARTIFACT_DOWNLOAD.error(summary).remedy("Check the `user:password@` in the address.").into()
        }
        _ => faults::ARTIFACT_DOWNLOAD.error(summary).into(),
    }
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
