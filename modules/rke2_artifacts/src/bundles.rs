//! Which image bundles a cluster needs.

use rke2::{Arch, RKE2, Version};

use crate::options::Options;

const COMBINED: &str = "combined";
const CNIS: [&str; 6] = ["canal", "calico", "cilium", "flannel", "multus", "none"];
const INGRESSES: [&str; 3] = ["ingress-nginx", "traefik", "none"];

/// Short names or whole file names.
pub fn wanted(options: &Options, version: &Version) -> Result<Vec<String>, String> {
    match &options.bundles {
        Some(bundles) => Ok(words(bundles).map(str::to_owned).collect()),
        None => needed(&options.cni, &options.ingress_controller, version),
    }
}

fn needed(cni: &[String], ingress: &[String], version: &Version) -> Result<Vec<String>, String> {
    let (cni, ingress) = (known("cni", cni, &CNIS)?, known("ingress_controller", ingress, &INGRESSES)?);
    // The combined bundle is core and canal, and core holds the release's default ingress.
    let base = if cni.is_empty() || cni.contains(&"canal") { COMBINED } else { "core" };
    let default_ingress = if (version.major, version.minor) < (1, 36) { "ingress-nginx" } else { "traefik" };
    let add_ons = cni.into_iter().chain(ingress).filter(|name| !["none", "canal", default_ingress].contains(name));
    Ok([base].into_iter().chain(add_ons).map(str::to_owned).collect())
}

fn known<'a>(option: &str, list: &'a [String], choices: &[&str]) -> Result<Vec<&'a str>, String> {
    match words(list).find(|word| !choices.contains(word)) {
        Some(word) => Err(format!("{option} has '{word}', which is none of {}", choices.join(", "))),
        None => Ok(words(list).collect()),
    }
}

/// RKE2 takes `multus,cilium` as one item too.
fn words(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|item| item.split(',')).map(str::trim).filter(|word| !word.is_empty())
}

/// The files that would serve as this bundle, the preferred one first.
pub fn file_names(bundle: &str, arch: Arch) -> Vec<String> {
    if bundle.contains('.') {
        return vec![bundle.to_owned()];
    }
    let component = if bundle == COMBINED { String::new() } else { format!("-{bundle}") };
    ["zst", "gz"].map(|packing| format!("{}-images{component}.linux-{arch}.tar.{packing}", RKE2.name)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(minor: u32, cni: &str, ingress: &str) -> Result<String, String> {
        let version = format!("v1.{minor}.1+rke2r1").parse().unwrap();
        needed(&[cni.into()], &[ingress.into()], &version).map(|bundles| bundles.join(" "))
    }

    #[test]
    fn the_bundles_follow_cni_ingress_and_release() {
        for (minor, cni, ingress, bundles) in [
            (33, "", "", "combined"),
            (33, "multus, canal", "none", "combined multus"),
            (33, "multus,cilium", "", "core multus cilium"),
            (33, "none", "", "core"),
            (35, "calico", "ingress-nginx,traefik", "core calico traefik"),
            (36, "", "traefik", "combined"),
            (36, "", "ingress-nginx", "combined ingress-nginx"),
        ] {
            assert_eq!(needs(minor, cni, ingress).unwrap(), bundles);
        }
        assert!(needs(33, "cillium", "").unwrap_err().contains("'cillium'"));
    }
}
