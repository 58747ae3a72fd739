//! Which distribution a node has, and the refusal to change one that Drover only reads.

use finding::Finding;
use rke2::distribution::{K3S_UNIT_NAMINGS, Name};
use rke2::{Distribution, K3S, RKE2, Role, faults};

use crate::installation::record::Record;
use crate::unit::UnitFile;
use crate::{Result, Root};

/// The one that was asked for. Otherwise K3s only if it is installed, and RKE2 is known not to be.
pub fn select(root: &Root, asked: Option<Name>) -> &'static Distribution {
    match asked {
        Some(Name::Rke2) => &RKE2,
        Some(Name::K3s) => k3s_naming(root),
        None if k3s_alone(root).is_some() => k3s_naming(root),
        None => &RKE2,
    }
}

/// Every module that changes a node asks this first.
pub fn refuse_k3s(root: &Root) -> std::result::Result<(), Finding> {
    let Some(evidence) = k3s_alone(root) else { return Ok(()) };
    Err(faults::INSTALL_K3S.error("this is a K3s node, which Drover checks but does not change").evidence(evidence))
}

fn k3s_alone(root: &Root) -> Option<String> {
    // An install of ours that was cut short may have left only its record.
    let lacks_rke2 = matches!((trace(root, &RKE2), Record::read(root)), (Ok(None), Ok(None)));
    lacks_rke2.then(|| trace(root, k3s_naming(root)).ok()?)?
}

/// A binary or a unit. Folders do not count, as they outlive an uninstall.
fn trace(root: &Root, distribution: &Distribution) -> Result<Option<String>> {
    for binary in distribution.prefixes.iter().map(|prefix| distribution.binary(prefix)) {
        if root.exists(&binary)? {
            return Ok(Some(format!("{} exists", binary.display())));
        }
    }
    for role in Role::ALL {
        if let Some(unit) = UnitFile::find(root, distribution, role)? {
            return Ok(Some(format!("{} exists", unit.path.display())));
        }
    }
    Ok(None)
}

fn k3s_naming(root: &Root) -> &'static Distribution {
    let starts_an_agent = |naming: &&Distribution| {
        let unit = UnitFile::find(root, naming, Role::Agent).ok().flatten();
        unit.is_some_and(|unit| unit.launch.command.get(1).is_some_and(|subcommand| subcommand == "agent"))
    };
    K3S_UNIT_NAMINGS.iter().find(starts_an_agent).unwrap_or(&K3S)
}
