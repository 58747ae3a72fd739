//! Reading the node itself.

use std::path::{Path, PathBuf};
use std::time::Duration;

use finding::Finding;
use host::journal::Journal;
use host::logs::{LogFiles, Watch, read_tail};
use host::node::Node;
use host::preflight::{self, Check};
use host::systemd::Systemd;
use host::unit::{UNIT_DIRS, UnitFile};
use rke2::service::{self, UnitStatus};

use crate::apply::{Bundle, TAIL_LIMIT, Tail};
use crate::plan::{self, Observed};

const PROBE_LIMIT: Duration = Duration::from_secs(10);
const JOURNAL_LIMIT: Duration = Duration::from_secs(30);

pub fn observe(node: &Node) -> Observed {
    let mut watch = Watch::new(&node.root, node.distribution, node.role, &node.settings);
    watch.read_to_end();
    let mut observed = Observed::in_logs(watch.analysis());

    let unit = if node.root.is_live() { read_unit(node, &mut observed) } else { read_unit_file(node) };
    observed.probed = unit.unwrap_or_else(|error| vec![error.unknown()]);
    observed.probed.extend(match host::certificate::read_all(&node.root, node.data_dir()) {
        Ok(certificates) => rke2::certificate::findings(&certificates, host::deadline::now().as_secs().cast_signed()),
        Err(error) => vec![error.unknown()],
    });
    observed.probed.extend(preflight::run(node, &[Check::Config, Check::Host, Check::Join], PROBE_LIMIT));
    observed.probed.extend(watch.unknowns());
    observed
}

fn read_unit(node: &Node, observed: &mut Observed) -> host::Result<Vec<Finding>> {
    let systemd = Systemd::connect()?;
    let unit = observed.service.insert(systemd.status(&node.unit_name())?);
    let other = systemd.status(&node.distribution.unit(node.role.other()))?;
    Ok(plan::judge_unit(unit, &other, &observed.last_errors).into_iter().collect())
}

fn read_unit_file(node: &Node) -> host::Result<Vec<Finding>> {
    let load_state = match UnitFile::find(&node.root, node.distribution, node.role)? {
        Some(unit) if !unit.masked => return Ok(Vec::new()),
        Some(_) => "masked",
        None => "not-found",
    };
    let unit = UnitStatus { name: node.unit_name(), load_state: load_state.into(), ..UnitStatus::default() };
    Ok(vec![service::not_installed(&unit)])
}

/// Puts the node's files into the bundle, under their own paths.
pub fn collect(node: &Node, secrets: Vec<String>, bundle: &mut Bundle) {
    bundle.hide(&secrets);
    let mut problems = Vec::new();
    let mut journal = Journal::new(&node.root, node.unit_name());
    if journal.exists() {
        match journal.read_new(JOURNAL_LIMIT) {
            Ok(lines) => bundle.add("journal.log".into(), &Tail::of(lines.as_bytes())),
            Err(error) => problems.push(error),
        }
    }
    // The system's text log stays out: it is mostly about other programs.
    let logs = LogFiles::new(&node.root, &node.settings).list(false, &mut problems).into_iter().map(|log| log.path);
    for path in logs.chain(config_files(node)) {
        match read_tail(&node.root, &path, TAIL_LIMIT as u64) {
            Ok(Some(bytes)) => bundle.add(format!("node{}", path.display()), &rke2::log::decode(&bytes)),
            Ok(None) => {}
            Err(error) => problems.push(error),
        }
    }
    bundle.note_missing(problems.iter().map(ToString::to_string));
}

fn config_files(node: &Node) -> impl Iterator<Item = PathBuf> {
    let drop_in_dirs = UNIT_DIRS.map(|dir| Path::new(dir).join(node.unit_name() + ".d"));
    let drop_ins = drop_in_dirs.into_iter().flat_map(|dir| node.root.list(dir).unwrap_or_default());
    let unit = node.unit.iter().map(|unit| unit.path.clone()).chain(drop_ins);
    host::logs::sources(&node.settings).cloned().chain(unit).filter(|path| !node.root.is_dir(path).unwrap_or(false))
}
