use wherry_store::*;

use crate::support::*;

async fn saved(store: &Store) -> Vec<u8> {
    store.archive(None).await.unwrap().flat_map(Result::unwrap).collect()
}

#[tokio::test]
async fn a_restore_keeps_the_objects_and_their_order_above_the_old_revisions() {
    let (rng, source, target) = (&mut fastrand::Rng::with_seed(1), Store::in_memory(), Store::in_memory());
    for number in 0..200 {
        let object =
            source.write(create(&source, &format!("{}-{number}", rng.u8(..)), placed("db", "two", ""))).await.unwrap();
        rewrite(&source, object, rng.usize(..3), &"x".repeat(rng.usize(..5000))).await;
    }
    target.write(create(&target, "earlier", draft(""))).await.unwrap();
    Archive::verify(&saved(&source).await).unwrap().open(None).unwrap().restore(&target, drop).await.unwrap();
    let contents = |store: &Store| {
        let mut objects = Vec::from_iter(store.collection("pods").snapshot().range(None, None).cloned());
        objects.sort_by_key(|object| object.revision());
        Vec::from_iter(objects.iter().map(|it| (it.key().clone(), it.to_draft().json, it.attributes().clone())))
    };
    assert_eq!(contents(&target), contents(&source));
    assert_eq!(target.revision(), source.revision() + 1_000_000_201);
}

#[tokio::test]
async fn every_cut_and_every_changed_byte_is_refused() {
    let store = Store::in_memory();
    store.write(create(&store, "a", draft("x"))).await.unwrap();
    let file = saved(&store).await;
    assert_eq!(Archive::verify(&file).unwrap().count, 1);
    for at in 0..file.len() {
        let mut changed = file.clone();
        changed[at] ^= 2;
        assert!(Archive::verify(&file[..at]).is_err() && Archive::verify(&changed).is_err(), "{at}");
        if at == "wherry snapshot\n".len() {
            assert_eq!(Archive::verify(&changed).err(), Some(ArchiveError::Newer(3)));
        }
    }
}
