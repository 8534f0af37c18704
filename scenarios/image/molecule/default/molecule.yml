---
# test_molecule.py starts the containers, and names them in these variables.
prerun: false
dependency:
  enabled: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${IMAGE_TEST_INVENTORY}
        - --extra-vars=@${IMAGE_TEST_VARIABLES}
verifier:
  name: testinfra
  options:
    noconftest: true
scenario:
  test_sequence: [converge, idempotence, verify]
