//! Release versions, ordered as RKE2 orders them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::distribution::Name;

/// `v1.36.1-rc3+rke2r2`. The fields stand in the order that compares them: unlike in semver the revision counts,
/// and it counts before the pre-release stage. Only releases of one [`Self::distribution`] are worth comparing, so
/// text and options give RKE2's alone, unless they are read as an [`AnyVersion`].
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
    /// `+k3s-COMMIT`
    K3sDev(String),
    /// `+k3sN`
    K3s(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Stage {
    Alpha(u32),
    Beta(u32),
    Candidate(u32),
    Final,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VersionError {
    #[error("'{0}' is not an RKE2 version: write it in full, such as v1.33.4+rke2r1")]
    Malformed(String),
    #[error("'{0}' is a K3s version, and Drover checks K3s nodes but installs and changes only RKE2")]
    K3s(String),
}

/// A release of either distribution, for the modules that only read.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(transparent, inline)]
pub struct AnyVersion(pub Version);

impl<'de> Deserialize<'de> for AnyVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Version::parse(&text).map_or_else(|| text.parse(), Ok).map(Self).map_err(de::Error::custom)
    }
}

impl Version {
    pub fn distribution(&self) -> Name {
        match self.build {
            Build::Dev(_) | Build::Rke2(_) => Name::Rke2,
            Build::K3sDev(_) | Build::K3s(_) => Name::K3s,
        }
    }

    /// `None` also for a release of the other distribution.
    pub fn of(distribution: Name, text: &str) -> Option<Self> {
        Self::parse(text).filter(|version| version.distribution() == distribution)
    }

    /// The version as image tags and folder names spell it, with `-` for `+`.
    pub fn tag(&self) -> String {
        self.to_string().replace('+', "-")
    }

    /// Finds the version in the output of `rke2 --version`.
    pub fn from_version_output(distribution: Name, output: &str) -> Option<Self> {
        output.lines().find_map(|line| {
            let mut words = line.split_whitespace().skip_while(|word| *word != "version");
            Self::of(distribution, words.nth(1)?)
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
        let commit = |prefix| {
            let is_plain = |commit: &&str| commit.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            text.strip_prefix(prefix).filter(is_plain).filter(|commit| !commit.is_empty()).map(str::to_owned)
        };
        if let untagged @ Some(_) = commit("dev.").map(Self::Dev).or_else(|| commit("k3s-").map(Self::K3sDev)) {
            return untagged;
        }
        if let Some(revision) = text.strip_prefix("k3s") {
            return number(revision).map(Self::K3s);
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
        let shown = || text.trim().chars().take(80).collect();
        match Self::parse(text) {
            Some(version) if version.distribution() == Name::Rke2 => Ok(version),
            Some(_) => Err(VersionError::K3s(shown())),
            None => Err(VersionError::Malformed(shown())),
        }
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
            Build::K3sDev(commit) => write!(f, "+k3s-{commit}"),
            Build::K3s(revision) => write!(f, "+k3s{revision}"),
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
    fn k3s_releases_are_ordered_and_never_taken_for_rke2s() {
        let ascending = ["v1.33.4+k3s-0a1b2c3d", "v1.33.4-rc1+k3s1", "v1.33.4+k3s2", "v1.33.4+k3s10"];
        let parsed = ascending.map(|text| Version::of(Name::K3s, text).unwrap());
        assert!(parsed.is_sorted_by(|a, b| a < b));
        assert_eq!(parsed.map(|version| version.to_string()), ascending);
        assert_eq!("v1.33.4+k3s1".parse::<Version>(), Err(VersionError::K3s("v1.33.4+k3s1".into())));
        assert_eq!(Version::of(Name::K3s, "v1.33.4+rke2r1"), None);
    }

    #[test]
    fn reads_version_output() {
        let output = "exe version v1.29.9+rke2r1 (429b6bba)\ngo version go1.22.6 X:boringcrypto\n";
        assert_eq!(Version::from_version_output(Name::Rke2, output), Some(version("v1.29.9+rke2r1")));
        assert_eq!(Version::from_version_output(Name::Rke2, "go version go1.22.6"), None);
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
