//! Release versions, ordered as RKE2 orders them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// `v1.36.1-rc3+rke2r2`. The fields stand in the order that compares them: unlike in semver the revision counts,
/// and it counts before the pre-release stage.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
    build: Build,
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Build {
    /// An untagged build, named by its commit.
    Dev(String),
    /// `+rke2rN`; the bare `+rke2` of 1.18 is revision 0.
    Rke2(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    Alpha(u32),
    Beta(u32),
    Candidate(u32),
    Final,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("'{0}' is not an RKE2 version: write it in full, such as v1.33.4+rke2r1")]
pub struct VersionError(String);

impl Version {
    /// The version as image tags and folder names spell it, with `-` for `+`.
    pub fn tag(&self) -> String {
        self.to_string().replace('+', "-")
    }

    /// Finds the version in the output of `rke2 --version`.
    pub fn from_version_output(output: &str) -> Option<Self> {
        output.lines().find_map(|line| {
            let mut words = line.split_whitespace().skip_while(|word| *word != "version");
            words.nth(1)?.parse().ok()
        })
    }

    fn parse(text: &str) -> Option<Self> {
        // People copy versions from URLs (%2B), image tags (-) and RPM names (~).
        let text = text.trim_start_matches('\u{feff}').trim().to_ascii_lowercase().replace("%2b", "+");
        let text = text.strip_prefix('v').unwrap_or(&text);
        let mut parts = text.splitn(2, ['+', '-', '~']);
        let numbers: Vec<u32> = parts.next()?.split('.').map(number).collect::<Option<_>>()?;
        let [major, minor, patch] = numbers[..] else { return None };
        let rest = parts.next()?;
        let staged = rest.split_once(['+', '-', '~']).and_then(|(stage, build)| Some((Stage::parse(stage)?, build)));
        let (stage, build) = staged.unwrap_or((Stage::Final, rest));
        Some(Self { major, minor, patch, build: Build::parse(build)?, stage })
    }
}

fn number(digits: &str) -> Option<u32> {
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

impl Build {
    fn parse(text: &str) -> Option<Self> {
        if let Some(commit) = text.strip_prefix("dev.") {
            let plain = !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            return plain.then(|| Self::Dev(commit.to_owned()));
        }
        match text.strip_prefix("rke2")? {
            "" => Some(Self::Rke2(0)),
            revision => number(revision.strip_prefix('r')?).map(Self::Rke2),
        }
    }
}

impl Stage {
    fn parse(text: &str) -> Option<Self> {
        let (name, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let stage = match name {
            "alpha" => Self::Alpha,
            "beta" => Self::Beta,
            "rc" => Self::Candidate,
            _ => return None,
        };
        number(digits).map(stage)
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or_else(|| VersionError(text.trim().chars().take(80).collect()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}.{}.{}", self.major, self.minor, self.patch)?;
        match self.stage {
            Stage::Alpha(n) => write!(f, "-alpha{n}")?,
            Stage::Beta(n) => write!(f, "-beta{n}")?,
            Stage::Candidate(n) => write!(f, "-rc{n}")?,
            Stage::Final => {}
        }
        match &self.build {
            Build::Dev(commit) => write!(f, "+dev.{commit}"),
            Build::Rke2(0) => write!(f, "+rke2"),
            Build::Rke2(revision) => write!(f, "+rke2r{revision}"),
        }
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Version {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Version".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn orders_the_revision_before_the_stage() {
        let ascending = [
            "v1.9.9+rke2r1",
            "v1.18.4-alpha16+rke2",
            "v1.18.4-beta2+rke2",
            "v1.36.1+dev.0a1b2c3d-dirty",
            "v1.36.1-rc2+rke2r1",
            "v1.36.1-rc10+rke2r1",
            "v1.36.1+rke2r1",
            "v1.36.1-rc3+rke2r2",
            "v1.36.1+rke2r2",
            "v1.36.1+rke2r10",
            "v1.36.10+rke2r1",
        ];
        assert!(ascending.map(version).is_sorted_by(|a, b| a < b));
        assert_eq!(ascending.map(|text| version(text).to_string()), ascending);
    }

    #[test]
    fn reads_versions_as_people_type_them() {
        for typed in ["1.33.4+rke2r1", " V1.33.4+RKE2R1\r\n", "v1.33.4%2Brke2r1", "v1.33.4-rke2r1", "1.33.4~rke2r1"] {
            assert_eq!(version(typed).to_string(), "v1.33.4+rke2r1", "{typed}");
        }
    }

    #[test]
    fn refuses_what_names_no_single_release() {
        for vague in ["", "stable", "v1.33", "v1.33.4", "v1.33.4+rke2r", "v1.33.4.1+rke2r1", "v1.33.4+rke2r+1"] {
            assert!(vague.parse::<Version>().is_err(), "{vague}");
        }
    }

    #[test]
    fn reads_version_output() {
        let output = "exe version v1.29.9+rke2r1 (429b6bba)\ngo version go1.22.6 X:boringcrypto\n";
        assert_eq!(Version::from_version_output(output), Some(version("v1.29.9+rke2r1")));
        assert_eq!(Version::from_version_output("go version go1.22.6"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn survives_its_own_spellings(text in r"v[1-9]\.[1-9][0-9]\.[0-9](-(alpha|beta|rc)[1-9])?\+rke2r[1-9]") {
            let parsed = version(&text);
            prop_assert_eq!(parsed.to_string(), text);
            prop_assert_eq!(version(&parsed.tag()), parsed);
        }

        #[test]
        fn whatever_parses_prints_as_itself(text in r"v?[0-9.]{0,12}[-+~]?(rc|rke2r?|dev\.|\PC)?[-+0-9é]{0,12}") {
            if let Ok(parsed) = text.parse::<Version>() {
                prop_assert_eq!(version(&parsed.to_string()), parsed);
            }
        }
    }
}
