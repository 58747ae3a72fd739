//! What is on the node before anything is done to it.

use std::path::{Component, Path, PathBuf};

use finding::{Finding, Severity};
use host::Root;
use host::installation::record::Record;
use host::installation::{Installation, Method, launched_binary, prefix_of};
use host::settings::Settings;
use host::systemd::Systemd;
use host::unit::UnitFile;
use protocol::{Failure, Run};
use rke2::distribution::DataDir;
use rke2::{RKE2, Role, faults};

use crate::options::Options;

pub struct Node {
    pub root: Root,
    pub installation: Installation,
    pub record: Option<Record>,
    /// That of the node's role comes first.
    pub units: Vec<UnitFile>,
    pub settings: Settings,
    /// The one asked for, else the configured one.
    pub data_dir: DataDir,
    /// Why `data_dir` may be the wrong folder.
    pub data_dir_doubts: Vec<Finding>,
}

impl Node {
    pub fn read(root: Root, options: &Options, run: &Run) -> Result<Self, Failure> {
        let role = host::node::detect_role(&root, &RKE2).unwrap_or(Role::Server);
        let own_unit = UnitFile::find(&root, &RKE2, role)?;
        let settings = Settings::read(&root, &RKE2, role, own_unit.as_ref());
        run.hide(settings.secrets());
        let units: Vec<_> = own_unit.into_iter().chain(UnitFile::find(&root, &RKE2, role.other())?).collect();

        let mut data_dir_doubts = Vec::new();
        let data_dir = match &options.data_dir {
            Some(given) => folder_option("data_dir", given)?,
            None => {
                data_dir_doubts = doubts(&settings);
                settings.data_dir.0.clone()
            }
        };
        let (installation, record) = (Installation::read(&root, &RKE2, units.first())?, Record::read(&root)?);
        Ok(Self { root, installation, record, units, settings, data_dir: DataDir(data_dir), data_dir_doubts })
    }

    /// Where RKE2 is or was, from the best evidence to the weakest. A prefix is known even if its binary is gone.
    pub fn known_prefixes(&self) -> impl Iterator<Item = PathBuf> {
        let launched = self.units.iter().filter_map(|unit| prefix_of(&launched_binary(unit, &RKE2)?, &RKE2));
        // Beside an RPM the record holds only images, and its prefix was never ours.
        let recorded = self.record.iter().filter(|record| record.files.iter().any(|file| file.member.is_some()));
        let recorded = recorded.map(|record| record.prefix.clone());
        self.installation.prefix.clone().into_iter().chain(launched).chain(recorded)
    }

    /// `None` under a root, and in a chroot or an image build, where there is no systemd to tell.
    pub fn systemd(&self) -> host::Result<Option<Systemd>> {
        (self.root.is_live() && self.root.is_dir("/run/systemd/system")?).then(Systemd::connect).transpose()
    }

    pub fn tar_conflict(&self) -> Option<Finding> {
        let binary = self.installation.binary.as_ref().filter(|_| self.installation.method != Some(Method::Rpm))?;
        let finding = faults::INSTALL_METHOD_CONFLICT
            .error("RKE2 was not installed from an RPM, and one would add a second copy")
            .evidence(binary.display().to_string());
        Some(finding.remedy("Keep this node's method, or remove the node and add it anew."))
    }

    pub fn rpm_conflict(&self) -> Option<Finding> {
        self.installation.has_rpm.then(|| {
            faults::INSTALL_METHOD_CONFLICT
                .error("RKE2 is installed from an RPM, whose files belong to the package manager")
                .evidence(RKE2.binary("/usr").display().to_string())
                .remedy("Upgrade or remove it with the package manager; /usr/bin/rke2-uninstall.sh removes it all.")
        })
    }
}

fn doubts(settings: &Settings) -> Vec<Finding> {
    let remedy = "Correct the config, or give the data_dir option.";
    let registries = settings.registries_source.to_string_lossy();
    let bears_on_it = |problem: &&Finding| !problem.to_string().contains(registries.as_ref());
    let unknown = |problem: &Finding| Finding {
        severity: Severity::Error,
        summary: format!("the data dir is unknown: {}", problem.summary),
        ..problem.clone()
    };
    let data_dir = &settings.data_dir.0;
    let relative = || faults::CONFIG_VALUE.error(format!("data-dir {} is not absolute", data_dir.display()));
    let doubts = settings.problems.iter().filter(bears_on_it).map(unknown).chain(data_dir.is_relative().then(relative));
    doubts.map(|doubt| doubt.remedy(remedy)).collect()
}

/// An absolute path on the node, without stray spaces or slashes.
pub fn folder_option(option: &str, given: &Path) -> Result<PathBuf, Failure> {
    let path = given.to_str().map_or(given, |text| Path::new(text.trim()));
    if path.is_relative() || path.components().any(|step| step == Component::ParentDir) {
        return Err(Failure::new(format!("{option} must be an absolute path without '..', not '{}'", given.display())));
    }
    Ok(path.components().collect())
}

/// Applies `ignore`, and fails if an error remains. Errors after which there is no way to go on are never waived.
pub fn review(findings: Vec<Finding>, ignore: &[String]) -> Result<Vec<Finding>, Failure> {
    let binding = [faults::ARTIFACT_MISSING, faults::ARTIFACT_FORMAT, faults::HOST_ACCESS, faults::HOST_RESOURCES];
    let is_binding = |id: &str| binding.iter().chain([&faults::INSTALL_DATA_AT_RISK]).any(|fault| fault.id == id);
    let waived: Vec<_> = ignore.iter().filter(|id| !is_binding(id.trim())).cloned().collect();
    Failure::unless_errors(finding::review(findings, &waived))
}

/// Paths as lines of evidence.
pub fn lines<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| path.display().to_string()).collect()
}
