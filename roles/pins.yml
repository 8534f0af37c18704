# Every download that is not Debian's. `invoke update-pins` writes this file.
# `follows` limits how far a version moves, and `needs` lists the files that a pin needs beside its own.
---
claude-code:
  registry: npm
  package:
    amd64: '@anthropic-ai/claude-code-linux-x64'
    arm64: '@anthropic-ai/claude-code-linux-arm64'
  version: 2.1.358
  sha256:
    amd64: 2da49c7c61ec87f27789f9f2e0cbd40b39a1dffa156f10df74c3e674cd83368a
    arm64: 481284aeba50821b2ba3dbd10a9e94e348f85ccc3133b9b8b50ac80123693844
npm:
  registry: npm
  package: npm
  follows: '11'
  version: 11.21.3
  sha256:
    amd64: ee5fc68e724c4bdba38db9d96d9c661d4e736e4be7001ae44d2fbbaa52159514
    arm64: ee5fc68e724c4bdba38db9d96d9c661d4e736e4be7001ae44d2fbbaa52159514
deno:
  registry: npm
  package:
    amd64: '@deno/linux-x64-glibc'
    arm64: '@deno/linux-arm64-glibc'
  version: 2.9.10
  sha256:
    amd64: 1b794e106a4a1c6d2d3587112c72f8d8931fbd9db38935c077d53115ee561faf
    arm64: cf0ba73c46c7a1622aa7178a77d3a90512b47491d4e264111d6d252510a0313f
uv:
  registry: pypi
  package: uv
  version: 0.14.0
  sha256:
    amd64: db600d1278ae358b79cad74f956e1e147a9d234303dbf67c2749bb9f0446bb66
    arm64: 48006965143d897c13ea391911db5611305bddbfb87cd3703ee5ffe72515a471
poetry:
  registry: pypi
  package: poetry
  version: 2.5.4
  sha256:
    amd64: 1471f7045aeb59baf819f1e15e2303b6922463863555475eaa2d5beb84748559
    arm64: 1471f7045aeb59baf819f1e15e2303b6922463863555475eaa2d5beb84748559
  needs:
    - package: anyio
      version: 4.17.0
      sha256:
        amd64: 211f4001d0faeb9c51acbb0555f063aa074a1b19f93ae577af258c1a4b6db765
        arm64: 211f4001d0faeb9c51acbb0555f063aa074a1b19f93ae577af258c1a4b6db765
    - package: backports-zstd
      version: 1.9.0
      sha256:
        amd64: 5a557737da63ece172a0d7265fda2818d2dfdb4f4764cf4ec996c6657f42da20
        arm64: ce29c37de074b12122d983260b0eab49c306920e3c55da45bd91500480ee9572
    - package: build
      version: 1.6.1
      sha256:
        amd64: ecd351a4be9d35a9eaaba244a7687143c9c7d4aea6ac964e7e7ddab20cbcf4e7
        arm64: ecd351a4be9d35a9eaaba244a7687143c9c7d4aea6ac964e7e7ddab20cbcf4e7
    - package: cachecontrol
      version: 0.14.4
      sha256:
        amd64: b7ac014ff72ee199b5f8af1de29d60239954f223e948196fa3d84adaffc71d2b
        arm64: b7ac014ff72ee199b5f8af1de29d60239954f223e948196fa3d84adaffc71d2b
    - package: certifi
      version: 2026.10.19.post1
      sha256:
        amd64: 1324c476b4811eff41a8bc2122cd0bbd4d9c7234c725446d99ab1612b3a7fdd2
        arm64: 1324c476b4811eff41a8bc2122cd0bbd4d9c7234c725446d99ab1612b3a7fdd2
    - package: cffi
      version: 2.1.1
      sha256:
        amd64: a931079504ecc49efed7744c476a5c343a92fabf66dec2db95edb1b2fdc770e2
        arm64: f16c709686a78c727bbbf059f92b0bf41c6fc60deec706d2dc19f529175a6125
    - package: charset-normalizer
      version: 3.5.3
      sha256:
        amd64: 656b9744bac4493561d28b56d7d646afd7a8471254ef7004d849aa8368020037
        arm64: fd0341b9dea133d187d7c5a2cd7e21ae6449a7b68ea8c2454f9cf77def11ec1b
    - package: cleo
      version: 2.1.0
      sha256:
        amd64: 4a31bd4dd45695a64ee3c4758f583f134267c2bc518d8ae9a29cf237d009b07e
        arm64: 4a31bd4dd45695a64ee3c4758f583f134267c2bc518d8ae9a29cf237d009b07e
    - package: crashtest
      version: 0.4.1
      sha256:
        amd64: 8d23eac5fa660409f57472e3851dab7ac18aba459a8d19cbbba86d3d5aecd2a5
        arm64: 8d23eac5fa660409f57472e3851dab7ac18aba459a8d19cbbba86d3d5aecd2a5
    - package: cryptography
      version: 51.0.1
      sha256:
        amd64: 17805e0fa1d90997b0841d4091e7f96b333af9ad5807f6dfee3ea2e630f5ed54
        arm64: 5aab91224c3816f77309554a2ffa0d00df12c335fee028e17d448678a2bd71c3
    - package: distlib
      version: 0.4.5
      sha256:
        amd64: 5ecb9de421959c555a9c322614685c4584c5875030047663ae54042ffca80a61
        arm64: 5ecb9de421959c555a9c322614685c4584c5875030047663ae54042ffca80a61
    - package: dulwich
      version: 1.2.22
      sha256:
        amd64: 8bcfb9354cff4d4894bd964579c3c8f178b289f7825addc462dfd911833d0267
        arm64: 1f43f828f7283fba7e34a67a4517b55710bee5fdd79093ac3f67c686da074deb
    - package: fastjsonschema
      version: 2.22.3
      sha256:
        amd64: f670b443830b75aca3f00b75949efa20f4b2a80302ec7a21505c28dd54cffd43
        arm64: f670b443830b75aca3f00b75949efa20f4b2a80302ec7a21505c28dd54cffd43
    - package: filelock
      version: 4.7.0
      sha256:
        amd64: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b
        arm64: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b
    - package: findpython
      version: 0.8.0
      sha256:
        amd64: 4a61ee1618a8b55014f7d41f59345d322be93f6ce62395bdccccc651b3f7e28a
        arm64: 4a61ee1618a8b55014f7d41f59345d322be93f6ce62395bdccccc651b3f7e28a
    - package: h11
      version: 0.16.0
      sha256:
        amd64: 63cf8bbe7522de3bf65932fda1d9c2772064ffb3dae62d55932da54b31cb6c86
        arm64: 63cf8bbe7522de3bf65932fda1d9c2772064ffb3dae62d55932da54b31cb6c86
    - package: httpcore2
      version: 2.18.4
      sha256:
        amd64: e9f94085143ae194800c2bc0278a4be9e313cab3924ee456471f3fd05145cc4e
        arm64: e9f94085143ae194800c2bc0278a4be9e313cab3924ee456471f3fd05145cc4e
    - package: httpx2
      version: 2.18.4
      sha256:
        amd64: 4927c24567c854a0dc8b36fdfad0c112145d201b6471da55e033bb12a1a7f689
        arm64: 4927c24567c854a0dc8b36fdfad0c112145d201b6471da55e033bb12a1a7f689
    - package: idna
      version: '3.22'
      sha256:
        amd64: 31a31af1332d71003834bba75d6ace36b5c68932a27e803d745d3fb0e78988e4
        arm64: 31a31af1332d71003834bba75d6ace36b5c68932a27e803d745d3fb0e78988e4
    - package: installer
      version: 1.1.0
      sha256:
        amd64: f55f5728ff61d3dd54dbc5a397cf3f7307cb64b180c20b72afbebf01c9e2c8a0
        arm64: f55f5728ff61d3dd54dbc5a397cf3f7307cb64b180c20b72afbebf01c9e2c8a0
    - package: jaraco-classes
      version: 3.4.0
      sha256:
        amd64: f662826b6bed8cace05e7ff873ce0f9283b5c924470fe664fff1c2f00f581790
        arm64: f662826b6bed8cace05e7ff873ce0f9283b5c924470fe664fff1c2f00f581790
    - package: jaraco-context
      version: 6.1.2
      sha256:
        amd64: bf8150b79a2d5d91ae48629d8b427a8f7ba0e1097dd6202a9059f29a36379535
        arm64: bf8150b79a2d5d91ae48629d8b427a8f7ba0e1097dd6202a9059f29a36379535
    - package: jaraco-functools
      version: 4.6.0
      sha256:
        amd64: 99e3dc0060c5cbe8fcd1cdb36258e2a65ca40f1566b2033b12abb1bb44dd3c30
        arm64: 99e3dc0060c5cbe8fcd1cdb36258e2a65ca40f1566b2033b12abb1bb44dd3c30
    - package: jeepney
      version: 0.9.0
      sha256:
        amd64: 97e5714520c16fc0a45695e5365a2e11b81ea79bba796e26f9f1d178cb182683
        arm64: 97e5714520c16fc0a45695e5365a2e11b81ea79bba796e26f9f1d178cb182683
    - package: keyring
      version: 25.7.0
      sha256:
        amd64: be4a0b195f149690c166e850609a477c532ddbfbaed96a404d4e43f8d5e2689f
        arm64: be4a0b195f149690c166e850609a477c532ddbfbaed96a404d4e43f8d5e2689f
    - package: more-itertools
      version: 11.2.1
      sha256:
        amd64: 35a7377edd1dd6608dcb2cdf534ded55ea32d49448875ad042cd3f879fb1ded0
        arm64: 35a7377edd1dd6608dcb2cdf534ded55ea32d49448875ad042cd3f879fb1ded0
    - package: msgpack
      version: 1.2.4
      sha256:
        amd64: 7fabd415c41e62006c6641fcdf5b3e866f581c4e11c58328c0d0f69584b9577d
        arm64: e9c5ba0f053a7e98f013f083c9d1b2dffb26cad8c897c533d8286e44ed24c669
    - package: packaging
      version: '26.4'
      sha256:
        amd64: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
        arm64: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
    - package: pbs-installer
      version: 2026.12.15
      sha256:
        amd64: d8a5a938bb4c91e9cd3bd1e46f4a1a336e4100976c0ef511676e5f212b63747c
        arm64: d8a5a938bb4c91e9cd3bd1e46f4a1a336e4100976c0ef511676e5f212b63747c
    - package: pkginfo
      version: '2.0'
      sha256:
        amd64: 98c7aaa804dfe017b0de65d4b41a2f4649a656f43d3c21525b13e8075716fa1b
        arm64: 98c7aaa804dfe017b0de65d4b41a2f4649a656f43d3c21525b13e8075716fa1b
    - package: platformdirs
      version: 4.16.0
      sha256:
        amd64: b1e850499b77dd0c1d949a34c72f54efa964c59e66eb94bcc9ea05ceeb33dc18
        arm64: b1e850499b77dd0c1d949a34c72f54efa964c59e66eb94bcc9ea05ceeb33dc18
    - package: poetry-core
      version: 2.5.0
      sha256:
        amd64: 98ee465b66f7e14bb9fbe68fb5e00d0cff184f036993ec94610ae4b5612f3add
        arm64: 98ee465b66f7e14bb9fbe68fb5e00d0cff184f036993ec94610ae4b5612f3add
    - package: pycparser
      version: '3.12'
      sha256:
        amd64: a076f3f489b39b43ed13563a1dafe42447445bec2e294154ec5c57fcdda4c85e
        arm64: a076f3f489b39b43ed13563a1dafe42447445bec2e294154ec5c57fcdda4c85e
    - package: pyproject-hooks
      version: 1.3.3
      sha256:
        amd64: 5fc53fdac9f7bd63fbcdc868fb5f90b4784d78a53a3d3388cd738b807441a20b
        arm64: 5fc53fdac9f7bd63fbcdc868fb5f90b4784d78a53a3d3388cd738b807441a20b
    - package: python-discovery
      version: 1.9.16
      sha256:
        amd64: 9223903b3c5170eeeef83a545acdcb3ded286c1e6907a114b1d6d7d60b48156a
        arm64: 9223903b3c5170eeeef83a545acdcb3ded286c1e6907a114b1d6d7d60b48156a
    - package: rapidfuzz
      version: 3.14.7
      sha256:
        amd64: 9f23fb5bdaabb26ce2bac59b116a62afce2e1e7c699ebdb77e83d20d49cbd99f
        arm64: 210c04b7ce984f55550e58402007677b8fa7c22e8587c45c63dba221ec847fb6
    - package: requests
      version: 2.34.2
      sha256:
        amd64: 2a0d60c172f83ac6ab31e4554906c0f3b3588d37b5cb939b1c061f4907e278e0
        arm64: 2a0d60c172f83ac6ab31e4554906c0f3b3588d37b5cb939b1c061f4907e278e0
    - package: requests-toolbelt
      version: 1.0.0
      sha256:
        amd64: cccfdd665f0a24fcf4726e690f65639d272bb0637b9b92dfd91a5568ccf6bd06
        arm64: cccfdd665f0a24fcf4726e690f65639d272bb0637b9b92dfd91a5568ccf6bd06
    - package: secretstorage
      version: 3.5.0
      sha256:
        amd64: 0ce65888c0725fcb2c5bc0fdb8e5438eece02c523557ea40ce0703c266248137
        arm64: 0ce65888c0725fcb2c5bc0fdb8e5438eece02c523557ea40ce0703c266248137
    - package: shellingham
      version: 1.5.4
      sha256:
        amd64: 7ecfff8f2fd72616f7481040475a65b2bf8af90a56c89140852d1120324e8686
        arm64: 7ecfff8f2fd72616f7481040475a65b2bf8af90a56c89140852d1120324e8686
    - package: tomlkit
      version: 0.15.3
      sha256:
        amd64: a83ce6de3b648e68dd9b50aabadad749ba823eb58b1d026f3c0a283c4767a9c1
        arm64: a83ce6de3b648e68dd9b50aabadad749ba823eb58b1d026f3c0a283c4767a9c1
    - package: trove-classifiers
      version: 2026.9.21.13
      sha256:
        amd64: 8b1ff4f9c191b1040b71c37f1e445ab99732911e3cd91de52838453a854d7a17
        arm64: 8b1ff4f9c191b1040b71c37f1e445ab99732911e3cd91de52838453a854d7a17
    - package: truststore
      version: 0.10.5
      sha256:
        amd64: 9aaaedaefaf06d8b206278cf8b5012bc897f485a874503501e12d776df78951c
        arm64: 9aaaedaefaf06d8b206278cf8b5012bc897f485a874503501e12d776df78951c
    - package: typing-extensions
      version: 4.16.0
      sha256:
        amd64: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
        arm64: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
    - package: urllib3
      version: 2.8.1
      sha256:
        amd64: 12e17a1ecf5a4b92c85b50e43c624b039033bf0ffadb98f77cd8e53fa57b0435
        arm64: 12e17a1ecf5a4b92c85b50e43c624b039033bf0ffadb98f77cd8e53fa57b0435
    - package: virtualenv
      version: 21.19.0
      sha256:
        amd64: 184ab6a8b4653ad148ab9bedab2c8b5c79c83736b3a7ece1d5c629780cccbb5b
        arm64: 184ab6a8b4653ad148ab9bedab2c8b5c79c83736b3a7ece1d5c629780cccbb5b
rattler:
  registry: pypi
  package: py-rattler
  version: 0.30.0
  sha256:
    amd64: 01f325df4a174af9f7ebdc286f2c8dcda71f9719d2c3a96c8d6768aa76714a6d
    arm64: 30b3a85d4b722cf4337834ccc6d614484de10ae95cb84e00582531f09147ed0a
node24:
  registry: conda-forge
  package: nodejs
  follows: 24.*
  version: 24.16.0
  build:
    amd64: linux-64/nodejs-24.16.0-h3d65ac4_0.conda
  sha256:
    amd64: a29ceb68173908a975fe5661b187b916be549bf89aa1b503d833333201a73b7e
  needs:
    - package: _openmp_mutex
      version: '4.5'
      build:
        amd64: linux-64/_openmp_mutex-4.5-20_gnu.conda
      sha256:
        amd64: 1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9
    - package: c-ares
      version: 1.34.8
      build:
        amd64: linux-64/c-ares-1.34.8-hebe6cf0_2.conda
      sha256:
        amd64: 9c37cc233238adf366ea75b0e845662a5be07ceadf62e458183516369340274b
    - package: ca-certificates
      version: 2026.10.18
      build:
        amd64: noarch/ca-certificates-2026.10.18-hbd8a1cb_0.conda
      sha256:
        amd64: d65aa0c8990f34e1e86e6b505c8a149fea6cfbfcccef087a77c0bcb0b4fbe159
    - package: icu
      version: '78.3'
      build:
        amd64: linux-64/icu-78.3-py310h44b86e0_2.conda
      sha256:
        amd64: 9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432
    - package: libbrotlicommon
      version: 1.2.1
      build:
        amd64: linux-64/libbrotlicommon-1.2.1-h39a168f_0.conda
      sha256:
        amd64: 8eccfbfdb8ecba32eabfb6ee92f70e818e5f3a35a01c507f7b6bd56e00e4c617
    - package: libbrotlidec
      version: 1.2.1
      build:
        amd64: linux-64/libbrotlidec-1.2.1-ha411449_0.conda
      sha256:
        amd64: 4b4bda6f70ad511bdff95fdd958dca74b6e0534ae335ddcb1d8c6569774d2429
    - package: libbrotlienc
      version: 1.2.1
      build:
        amd64: linux-64/libbrotlienc-1.2.1-h018ffa1_0.conda
      sha256:
        amd64: 61974cf9bb07115ed6725dacf83d0d985443d78dd123cc4f2758856fda5376ec
    - package: libev
      version: '4.33'
      build:
        amd64: linux-64/libev-4.33-h280c20c_3.conda
      sha256:
        amd64: e4418f68d01a6307c4431b585c71b584f40189877364e542ee87deb777f5e85b
    - package: libgcc
      version: 16.2.0
      build:
        amd64: linux-64/libgcc-16.2.0-ha9f2e26_7.conda
      sha256:
        amd64: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
    - package: libgomp
      version: 16.2.0
      build:
        amd64: linux-64/libgomp-16.2.0-he0feb66_7.conda
      sha256:
        amd64: 92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758
    - package: libnghttp2
      version: 1.68.1
      build:
        amd64: linux-64/libnghttp2-1.68.1-h74cf4be_1.conda
      sha256:
        amd64: 11a2f54a6f391e25738bce0023e6ef499600147bbcf21c1fa69d2e251b03cc6a
    - package: libsqlite
      version: 3.54.1
      build:
        amd64: linux-64/libsqlite-3.54.1-h13e7031_0.conda
      sha256:
        amd64: 07b3c98282022f05781122d073f84e944bfb4299946e8457ece3ce6c384ff78e
    - package: libstdcxx
      version: 16.2.0
      build:
        amd64: linux-64/libstdcxx-16.2.0-h934c35e_7.conda
      sha256:
        amd64: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
    - package: libuv
      version: 1.52.1
      build:
        amd64: linux-64/libuv-1.52.1-h280c20c_1.conda
      sha256:
        amd64: 67761d0206f84140047a367eaf9befe03a7e157a29ee25aee0047b40801cc6b6
    - package: libzlib
      version: 1.3.2
      build:
        amd64: linux-64/libzlib-1.3.2-h25fd6f3_3.conda
      sha256:
        amd64: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
    - package: openssl
      version: 3.6.5
      build:
        amd64: linux-64/openssl-3.6.5-h781a0a9_0.conda
      sha256:
        amd64: 9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c
    - package: zstd
      version: 1.5.7
      build:
        amd64: linux-64/zstd-1.5.7-hb78ec9c_7.conda
      sha256:
        amd64: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60
gh:
  registry: conda-forge
  package: gh
  version: 2.102.0
  build:
    amd64: linux-64/gh-2.102.0-hfc2019e_0.conda
  sha256:
    amd64: 7c7d9b68063b4a3588190fd82efba2c81a13d361250f4e09e57888ae2ea2cb6f
golangci-lint:
  registry: conda-forge
  package: golangci-lint
  version: 2.12.2
  build:
    amd64: linux-64/golangci-lint-2.12.2-hfc2019e_0.conda
  sha256:
    amd64: 7947f722958f24886f976d5dd82e2d2699c9a8f560f6427573a6545db051792b
