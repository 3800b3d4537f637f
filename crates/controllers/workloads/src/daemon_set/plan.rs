//! On which nodes a DaemonSet creates pods next, and which pods it deletes. Has no effects.

use wherry_object::Str;

use crate::pod::Pod;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Welcome {
    Wanted,
    /// A pod may stay, but no new one may come.
    Tolerated,
    Unwanted,
}

pub(super) struct Daemon {
    pub pod: Pod,
    pub is_updated: bool,
    pub is_available: bool,
}

/// A node with the set's pods on it: those that are bound first, and then the oldest.
pub(super) struct Post {
    pub node: Str,
    pub welcome: Welcome,
    pub daemons: Vec<Daemon>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub create: Vec<Str>,
    pub delete: Vec<Pod>,
}

impl Post {
    fn running(&self) -> impl Iterator<Item = &Daemon> + Clone {
        self.daemons.iter().filter(|daemon| daemon.pod.is_active())
    }

    fn oldest(&self, is_updated: bool) -> Option<&Daemon> {
        self.running().find(|daemon| daemon.is_updated == is_updated)
    }
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.create.is_empty() && self.delete.is_empty()
    }

    fn delete<'a>(&mut self, daemons: impl IntoIterator<Item = &'a Daemon>) {
        self.delete.extend(daemons.into_iter().map(|daemon| Pod::clone(&daemon.pod)));
    }

    /// Gives each node one pod, or with a surge one of each sort until the new one can take over.
    pub fn cover(&mut self, post: &Post, may_surge: bool) {
        if post.welcome == Welcome::Unwanted {
            return self.delete(post.daemons.iter().filter(|daemon| !daemon.pod.is_deleting));
        }
        let is_vacant = if may_surge { post.running().next().is_none() } else { post.daemons.is_empty() };
        if is_vacant && post.welcome == Welcome::Wanted {
            self.create.push(post.node.clone());
        }
        if !may_surge {
            return self.delete(post.running().skip(1));
        }
        for is_updated in [true, false] {
            self.delete(post.running().filter(|daemon| daemon.is_updated == is_updated).skip(1));
        }
        if let Some((new, old)) = post.oldest(true).zip(post.oldest(false))
            && (new.is_available || !old.pod.is_ready())
        {
            self.delete([old]);
        }
    }

    /// Deletes outdated pods, for `cover` to replace.
    pub fn roll(&mut self, posts: &[Post], most_unavailable: usize) {
        let staffed = posts.iter().filter(|post| post.welcome == Welcome::Wanted || !post.daemons.is_empty());
        let unavailable = staffed.filter(|post| !post.running().any(|daemon| daemon.is_available)).count();
        let outdated = posts.iter().filter_map(|post| post.oldest(false));
        self.delete(outdated.clone().filter(|old| !old.is_available));
        self.delete(outdated.filter(|old| old.is_available).take(most_unavailable.saturating_sub(unavailable)));
    }

    /// Starts new pods beside outdated ones, for `cover` to retire.
    pub fn surge(&mut self, posts: &[Post], most_surging: usize) {
        let surging = posts.iter().filter(|post| post.oldest(true).is_some() && post.oldest(false).is_some()).count();
        let mut room = most_surging.saturating_sub(surging);
        let wanted = posts.iter().filter(|post| post.welcome == Welcome::Wanted).count();
        let available = posts.iter().filter(|post| post.running().any(|daemon| daemon.is_available)).count();
        let mut spare = available.saturating_sub(wanted);
        for post in posts.iter().filter(|post| post.oldest(true).is_none()) {
            let Some(old) = post.oldest(false) else { continue };
            let allowance = if post.welcome == Welcome::Wanted { &mut room } else { &mut spare };
            if old.is_available && *allowance == 0 {
                continue;
            }
            *allowance -= usize::from(old.is_available);
            match post.welcome {
                Welcome::Wanted => self.create.push(post.node.clone()),
                Welcome::Tolerated | Welcome::Unwanted => self.delete([old]),
            }
        }
    }
}
