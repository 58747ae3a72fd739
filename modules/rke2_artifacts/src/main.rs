//! `rke2_artifacts`: fills a folder with one verified release.

mod bundles;
mod download;
mod folder;
mod options;
mod plan;
mod progress;
mod remote;
mod retry;
mod route;
mod url;

use std::process::ExitCode;
use std::time::Duration;

use host::deadline::Deadline;
use protocol::{About, Failure, Module, Plan, Run};
use rke2::artifact::checksums_name;

use crate::folder::Folder;
use crate::options::{Options, Results};
use crate::plan::{Changes, Release};
use crate::remote::Remote;
use crate::url::Url;

struct Artifacts;

impl Module for Artifacts {
    const ABOUT: About = About {
        name: "rke2_artifacts",
        summary: "Download and verify an RKE2 release",
        description: &[
            "Fills a folder with a release's checksum file, tarball and image bundles, from upstream or a mirror.",
            "Files get their names only once all are verified, and a broken download resumes, also in the next run.",
            "On a change of release, the files that this module downloaded for the earlier one are removed.",
            "With O(version) given and the folder complete, it needs no network.",
        ],
        examples: include_str!("examples.yml"),
        mutually_exclusive: &[],
    };
    type Options = Options;
    type Results = Results;

    fn plan(options: Options, run: &Run) -> Result<Plan<'_, Results>, Failure> {
        if options.timeout == 0 || options.deadline == 0 {
            return Err(Failure::new("timeout and deadline must each be 1 second or more"));
        }
        let deadline = Deadline::after(Duration::from_secs(options.deadline.into()));
        let remote = Remote::new(&options, deadline, run)?;
        let version = match &options.version {
            Some(version) => version.clone(),
            None => remote.channel(&Url::from_option("channel_url", &options.channel_url)?, &options.channel)?,
        };
        let base = Url::from_option("url", &options.url)?.child(&version.to_string());
        let (arch, bundles) = (options.arch(), bundles::wanted(&options, &version).map_err(Failure::new)?);

        let folder = Folder::open(&options.dest, deadline)?;
        let contents = folder.observe(arch, &bundles)?;
        let release = |checksum_file| Release::new(version.clone(), arch, checksum_file, &bundles, &contents);
        // The copy in the folder only proves it complete. A download is held to what the server lists now.
        let kept = contents.checksum_file_of(&version, arch).and_then(|file| release(file).ok());
        let release = match kept.filter(|kept| Changes::new(kept, &contents).downloads.is_empty()) {
            Some(complete) => complete,
            None => release(remote.small_file(&base.child(&checksums_name(arch)))?)?,
        };

        let changes = Changes::new(&release, &contents);
        let findings = plan::strangers(&release, &contents, &changes);
        let results = Results { version, files: release.names(), findings };
        if changes.is_empty() {
            return Ok(Plan::unchanged(results));
        }
        let diff = changes.diff(&options.dest, &contents);
        Ok(Plan::change(results, vec![diff], move |_| {
            if folder.exists() {
                return fill(&folder, &remote, &base, &release, &changes);
            }
            // Another run may have made and filled the folder in the meantime.
            let folder = Folder::create(&options.dest, deadline)?;
            let changes = Changes::new(&release, &folder.observe(arch, &bundles)?);
            fill(&folder, &remote, &base, &release, &changes)
        }))
    }
}

/// Until every download is verified, the folder keeps the release that it had.
fn fill(folder: &Folder, remote: &Remote, base: &Url, release: &Release, changes: &Changes) -> Result<(), Failure> {
    folder.remove(&changes.leftovers)?;
    for file in &changes.downloads {
        let partial = folder.path(&plan::partial_name(&file.name, &release.version));
        download::download(remote, &base.child(&file.name), file, &partial)?;
    }
    folder.commit(release, changes).map_err(|error| Failure::from(error).after_changes())
}

fn main() -> ExitCode {
    protocol::main::<Artifacts>()
}
